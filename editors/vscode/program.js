// Run the pgm program, and say what to do if it cannot be run.

const { execFile } = require("node:child_process");
const os = require("node:os");
const vscode = require("vscode");

const TIME_LIMIT_MS = 60_000;

// Windows looks for a program in the current folder first, so that must not be the user's project.
const FOLDER = os.homedir();

function programPath() {
  return vscode.workspace.getConfiguration("pgm").get("path") || "pgm";
}

/** Run pgm with no shell. The promise is rejected with a message for the user. */
function run(words, signal) {
  const options = {
    cwd: FOLDER,
    env: { ...process.env, NO_COLOR: "1", PYTHONIOENCODING: "utf-8" },
    signal,
    timeout: TIME_LIMIT_MS,
  };
  return new Promise((resolve, reject) => {
    const child = execFile(programPath(), words, options, (error, _output, complaint) => {
      if (error) {
        reject(new Error(explained(error, complaint)));
      } else {
        resolve();
      }
    });
    child.stdin.end();
  });
}

function explained(error, complaint) {
  if (error.code === "ENOENT" || error.code === "EACCES") {
    return (
      `The program "${programPath()}" was not found, or cannot be run. ` +
      "Install pgm with the extra editor, and set pgm.path to the program's full path."
    );
  }
  if (error.killed) {
    return `pgm was stopped after ${TIME_LIMIT_MS / 1000} seconds.`;
  }
  return complaint.trim() || error.message;
}

module.exports = { FOLDER, programPath, run };
