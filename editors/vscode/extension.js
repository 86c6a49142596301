// Start `pgm lsp` for .bn files, and offer the preview.

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");
const { showPreview } = require("./preview");
const { FOLDER, programPath, run } = require("./program");

let client;
let starting = Promise.resolve();

function activate(context) {
  const log = vscode.window.createOutputChannel("pgm");
  // One start waits for the last, so that there are never two servers.
  const restart = () => {
    starting = starting.then(() => start(log)).catch(complain);
  };
  context.subscriptions.push(
    log,
    vscode.commands.registerCommand("pgm.preview", showPreview),
    vscode.commands.registerCommand("pgm.restart", restart),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("pgm.path")) {
        restart();
      }
    }),
  );
  restart();
}

async function start(log) {
  await deactivate();
  // With no input, the server ends at once. If it cannot start, this gives the reason.
  await run(["lsp"]);
  client = new LanguageClient(
    "pgm",
    { command: programPath(), args: ["lsp"], options: { cwd: FOLDER } },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "bn" })),
      outputChannel: log,
    },
  );
  await client.start();
}

function complain(error) {
  vscode.window.showErrorMessage(error.message, "Open the Setting").then((choice) => {
    if (choice) {
      vscode.commands.executeCommand("workbench.action.openSettings", "pgm.path");
    }
  });
}

async function deactivate() {
  const last = client;
  client = undefined;
  if (last?.isRunning()) {
    await last.dispose();
  }
}

module.exports = { activate, deactivate };
