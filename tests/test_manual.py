"""The manual's examples run, and print what it says. A `…` stands for anything."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from running import cli

from pgm.shell.output import plain_warnings
from pgm.shell.repl.loop import Repl

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN_SHELL = ("causes", "decisions", "diagnosis", "learning", "time", "uncertainty", "wide")
SLOW = (*RUN_SHELL, "discovery", "formulas")
PROMPT = re.compile(r"^(?:\[(.*)\] )?(\w+)> (.*(?:\n *\.\.\..*)*)\n", re.MULTILINE)


def assert_prints(expected, found):
    wanted = expected.replace("…", "...")
    assert doctest.OutputChecker().check_output(wanted, found, doctest.ELLIPSIS), found


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=pytest.mark.slow if page.stem in SLOW else ())
        for page in PAGES
    ],
)
def test_examples(page, tmp_path, monkeypatch, capsys, request):
    monkeypatch.chdir(tmp_path)
    repl, text = Repl(), page.read_text()
    if "$ pgm discover titanic.csv" in text:
        shutil.copy(request.getfixturevalue("corpus") / "data" / "titanic.csv", tmp_path)
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if kind == "repl":
            parts = PROMPT.split(block)[1:]
            for evidence, name, entry, expected in zip(*[iter(parts)] * 4, strict=True):
                assert (repl.in_view, repl.workspace.name) == (evidence or "", name)
                with plain_warnings():
                    repl.feed(re.sub(r"\n *\.\.\.", "\n", entry).split("\n"))
                assert_prints(expected, "".join(capsys.readouterr()))
        elif kind == "console":
            for line, expected in re.findall(r"^\$ pgm (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
                assert_prints(expected, cli(*shlex.split(line)).stdout)
        elif kind == "sh" and page.stem in RUN_SHELL:
            for program, *words in map(shlex.split, block.splitlines()):
                if program == "pgm" and words[-2] == ">":
                    Path(words[-1]).write_text(cli(*words[:-2]).stdout)
                elif program == "pgm":
                    cli(*words)
                else:  # This is echo or printf.
                    Path(words[-1]).write_text(words[0].replace("\\n", "\n"))
    for link in re.findall(r"\]\(([^)#:]+)[)#]", text):
        assert (page.parent / link).exists(), link


def test_the_table_of_expectations_holds():
    lines = re.findall(
        r"^\| `(expect [^Q].*?)` \|", (ROOT / "docs" / "repl.md").read_text(), re.MULTILINE
    )
    result = cli("repl", "rusty_robot", input="\n".join(lines).replace("\\|", "|"))
    assert result.stdout.count("ok: ") == len(lines) > 5


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_the_notebook_runs_and_displays_richly(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "docs" / "tour.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        out.data for cell in notebook.cells for out in cell.get("outputs", ()) if "data" in out
    ]
    assert len(shown) == 7
    assert all("text/html" in data or "image/png" in data for data in shown)
