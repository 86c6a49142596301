// Show a model's picture beside its file, and draw it again on every save.

const fs = require("node:fs/promises");
const os = require("node:os");
const path = require("node:path");
const { randomUUID } = require("node:crypto");
const vscode = require("vscode");
const { run } = require("./program");

/** The open preview of each file, by its path. */
const previews = new Map();

function showPreview(uri = vscode.window.activeTextEditor?.document.uri) {
  if (uri?.scheme !== "file") {
    vscode.window.showInformationMessage("Save the model as a .bn file, and then it can be drawn.");
  } else if (previews.has(uri.fsPath)) {
    previews.get(uri.fsPath).panel.reveal(undefined, true);
  } else {
    previews.set(uri.fsPath, new Preview(uri.fsPath));
  }
}

class Preview {
  constructor(file) {
    this.file = file;
    this.picture = undefined; // the last one that could be drawn
    this.drawing = undefined; // what stops the drawing that is under way
    this.panel = vscode.window.createWebviewPanel(
      "pgm.preview",
      `Picture of ${path.basename(file)}`,
      { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
      { enableScripts: false, localResourceRoots: [] },
    );
    const listeners = [
      vscode.workspace.onDidSaveTextDocument((saved) => saved.uri.fsPath === file && this.draw()),
      vscode.window.onDidChangeActiveColorTheme(() => this.draw()),
    ];
    this.panel.onDidDispose(() => {
      this.drawing.abort();
      previews.delete(file);
      vscode.Disposable.from(...listeners).dispose();
    });
    this.panel.webview.html = page(undefined, "Drawing…");
    this.draw();
  }

  async draw() {
    this.drawing?.abort();
    this.drawing = new AbortController();
    const { signal } = this.drawing;
    let message = "";
    try {
      this.picture = await drawn(this.file, signal);
    } catch (error) {
      message = this.picture ? `This is the last good picture.\n\n${error.message}` : error.message;
    }
    if (!signal.aborted) {
      this.panel.webview.html = page(this.picture, message);
    }
  }
}

/** Return the bytes of a model's picture, as SVG. */
async function drawn(file, signal) {
  const { Dark, HighContrast } = vscode.ColorThemeKind;
  const isDark = [Dark, HighContrast].includes(vscode.window.activeColorTheme.kind);
  const folder = await fs.mkdtemp(path.join(os.tmpdir(), "pgm-"));
  try {
    const output = path.join(folder, "picture.svg");
    const theme = isDark ? "dark" : "light";
    await run(["draw", file, "-o", output, "--theme", theme, "--transparent"], signal);
    return await fs.readFile(output, { signal });
  } finally {
    await fs.rm(folder, { recursive: true, force: true });
  }
}

/** Return the page. The picture is an image, in which nothing can run or be fetched. */
function page(picture, message) {
  const nonce = randomUUID();
  const policy = `default-src 'none'; img-src data:; style-src 'nonce-${nonce}'`;
  const source = `data:image/svg+xml;base64,${picture?.toString("base64")}`;
  return `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<style nonce="${nonce}">
  img { display: block; margin: 1em auto; max-width: 100%; max-height: none; }
  pre { white-space: pre-wrap; font-family: var(--vscode-editor-font-family); }
</style>
</head>
<body>
${picture ? `<img alt="The model's graph" src="${source}">` : ""}
<pre role="status">${escaped(message)}</pre>
</body>
</html>`;
}

function escaped(text) {
  return text.replace(/[&<>]/g, (sign) => `&#${sign.codePointAt(0)};`);
}

module.exports = { showPreview };
