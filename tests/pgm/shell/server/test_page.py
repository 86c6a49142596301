"""The examples of docs/editor.md do what it says."""

import re
from pathlib import Path

import pytest

import pgm
from pgm.shell.server import answers
from pgm.shell.server.positions import Document, Positions
from pgm.text.edits import Edit, applied

PAGE = (Path(__file__).parents[4] / "docs" / "editor.md").read_text("utf-8")
GARDEN, SKY, RENAMED = re.findall(r"^```bn[ \w.]*\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
HOVERED, REFUSED = re.findall(r"^```text editor\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def rows_under(heading):
    table = PAGE.partition(f"| {heading} |")[2].partition("\n\n")[0]
    return [row[2:-2].split(" | ") for row in table.split("\n")[2:]]


def test_quick_fixes():
    offset = Positions(Document(GARDEN)).offset_at
    assert rows_under("Underlined") == [
        [f"`{GARDEN[slice(*map(offset, finding.span))]}`", fix.title]
        for finding in answers.faults(Document(GARDEN))
        for fix in finding.fixes
    ]


@pytest.mark.parametrize(("typed", "offered"), rows_under("You have typed"))
def test_completion(typed, offered):
    line = typed.strip("`").replace("\\|", "|")
    _, found = answers.completions(Document(SKY + line), (4, len(line)))
    assert ", ".join(f"`{each.text}`" for each in found.choices) == offered


def test_hover():
    _, text = answers.hover(Document(SKY), (3, 2))
    assert re.sub(r"```(bn)?\n?", "", text) == HOVERED


def test_rename():
    offset = Positions(Document(SKY)).offset_at
    changes = answers.rename(Document(SKY), (0, 4), "the weather")
    assert applied(SKY, [Edit(*map(offset, span), new) for span, new in changes]) == RENAMED
    with pytest.raises(pgm.Error) as caught:
        answers.rename(Document(SKY), (0, 4), "Late")
    assert f"{caught.value}\n" == REFUSED
