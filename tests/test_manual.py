"""Every example of the manual runs and prints what it says, and every link leads somewhere.

The blocks of a page are followed in order, in an empty folder. The opening fence says how:

```bn       Model text, which must parse.
```pgm      Lines of a script, which must all go well.
```repl     Entries after their prompts, each with its output. A page has one session, but a block
            that begins `pgm>` after a model was loaded starts another.
```console  Commands after `$ `, each with all that a terminal shows, errors and warnings too.
```sh       Commands whose output is not shown. Each must succeed.
```python   A session with `>>>`, which pytest runs as a doctest, apart from the other blocks.

In an output, `…` stands for anything, though not for the whole of a failure. A command is `pgm`,
`echo TEXT`, `printf TEXT`, `cat FILE` or `head -n N FILE`. It may go on after a backslash, have a
pattern such as `class/*.bn`, and end in `> FILE` or a comment. There are no pipes and no `&&`.

A block of any kind is a file if its first line is a comment with only a name, as in `# robot.bn`.
Where the format has no such comment, the name goes in the fence, where GitHub does not show it:
```csv days.csv, or ```text garden.bif. The file is saved for the later commands, so it may have a
fault for them to report. If none names it, and it is not in a subfolder, it is checked as a model,
or run if it is a `.pgm` or a `.py`.

Any other block fails, unless its whole fence is in NOT_RUN, as in ```latex or ```sh install.
"""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from manual import Reader, anchors, blocks, links
from nbclient import NotebookClient
from running import cli

import pgm

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
QUICK = ("architecture", "commands", "formats", "install", "language", "python", "repl")
RUN = ("bn", "pgm", "repl", "console", "sh")
NOT_RUN = {
    "sh install": "installs or sets up something",
    "sh benchmark": "takes minutes, and needs the peers",
    "sh cluster": "needs several machines",
    "sh endless": "runs until it is stopped",
    "text folders": "is a picture of folders",
    "text editor": "is shown by an editor, and checked with the language server's tests",
    "text address": "is for a browser",
    "html": "is for a browser",
    "latex": "is for TeX",
    "lua": "sets up an editor",
    "json settings": "sets up an editor",
    "toml": "is part of another package",
    "python pgmpy": "is another tool's code",
    "python pyagrum": "is another tool's code",
    "r": "is another tool's code",
}


def is_accounted_for(block):
    is_doctest = block.fence == "python" and block.text.startswith(">>> ")
    return block.fence in RUN or block.fence in NOT_RUN or block.file or is_doctest


def follow(page, capsys):
    reader = Reader(capsys)
    examples = [block for block in blocks(page) if block.fence not in NOT_RUN]
    for position, block in enumerate(examples):
        try:
            reader.follow(block, examples[position + 1 :])
        except Exception as failure:
            failure.add_note(f"The block is at {page.name}:{block.line}.")
            raise


def broken_links(page):
    broken = []
    for link in map(urlsplit, links(page)):
        target = page.parent / unquote(link.path) if link.path else page
        if not link.scheme and not (
            target.exists() and (not link.fragment or unquote(link.fragment) in anchors(target))
        ):
            broken.append(link.geturl())
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_block_is_passed_over(page):
    assert [(b.line, b.fence) for b in blocks(page) if not is_accounted_for(b)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    assert broken_links(page) == []


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=() if page.stem in QUICK else pytest.mark.slow)
        for page in PAGES
    ],
)
def test_examples(page, tmp_path, monkeypatch, capsys, request):
    folder = tmp_path
    if page.stem == "gallery":  # Its commands are run in docs/gallery.
        shutil.copytree(ROOT / "models", tmp_path / "models")
        folder = shutil.copytree(ROOT / "docs" / "gallery", tmp_path / "docs" / "gallery")
    if "$ pgm discover titanic.csv" in page.read_text("utf-8"):
        shutil.copy(request.getfixturevalue("corpus") / "data" / "titanic.csv", folder)
    monkeypatch.chdir(folder)
    follow(page, capsys)


@pytest.mark.parametrize(
    "text",
    [
        "```bn\nP(A) = 2\n```",
        "```bn\n# unused.bn\nP(A) = 2\n```",
        "```pgm\nP(A) = 1/2\nexpect P(A=T) == 1/3\n```",
        "```sh\npgm check missing.bn\n```",
        "```sh\nls\n```",
        "```console\npgm examples\n```",
        "```console\n$ pgm count 'a or b'\n4\n…\n```",
        "```console\n$ pgm ask rusty_robot 'P(Rians)'\n…\n```",
        "```repl\npgm> load missing.bn\n…\n```",
        "- In a list:\n\n  ```bn\n  P(A) = 2\n  ```",
    ],
)
def test_a_wrong_example_is_caught(text, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("page.md").write_text(text, "utf-8")
    with pytest.raises((AssertionError, pgm.Error), match="The block is at page"):
        follow(Path("page.md"), capsys)


def test_an_unknown_block_and_a_broken_link_are_caught(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# `P(A)`, at last\n\n[a](#pa-at-last) [b](#first) ![c](lost.png)\n\n"
        "    pgm examples\n\n```\npgm examples\n```\n```python\nimport pgm\n```\n"
    )
    assert broken_links(page) == ["#first", "lost.png"]
    assert [bool(is_accounted_for(block)) for block in blocks(page)] == [False] * 3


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
