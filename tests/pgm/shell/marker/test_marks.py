"""How marks are shown and written."""

import csv
import io
import pickle

import pytest

import pgm
from pgm.api.marking.marks import Row

MARKS = pgm.Marks(
    ("P(A=T) == 1/2", "-P(B=T) == -1"),
    (
        Row("=cmd|'x'!A1.bn", (None, "@B is wrong."), None),
        Row("Zoë, 王\n+1.bn", ("+ is wrong.", "@B is wrong."), None),
        Row("<b>\x1b[2J.bn", (None, "=slow."), "=slow."),
    ),
)


def test_the_csv_has_a_line_for_each_file_and_no_formula():
    text = MARKS.to_csv()
    assert text.count("\n") == 4
    assert list(csv.reader(io.StringIO(text))) == [
        ["file", "passed", "total", "P(A=T) == 1/2", "'-P(B=T) == -1", "reason", "feedback"],
        ["'=cmd|'x'!A1.bn", "1", "2", "1", "0", "", "Check 2: @B is wrong."],
        ["Zoë, 王\\n+1.bn", "0", "2", "0", "0", "", "Check 1: + is wrong. Check 2: @B is wrong."],
        ["<b>\\x1b[2J.bn", "1", "2", "1", "0", "'=slow.", ""],
    ]


def test_the_frame_has_numbers_and_the_names_as_they_are():
    frame = MARKS.to_pandas()
    assert list(frame.columns[:5]) == ["file", "passed", "total", *MARKS.checks]
    assert list(frame["file"]) == [row.file for row in MARKS.rows]
    assert list(frame[list(MARKS.checks)].sum(axis=1)) == list(frame["passed"]) == [1, 0, 1]


def test_a_check_that_nobody_passed_is_pointed_out():
    remarks = [line for line in MARKS.summary().split("\n") if line.startswith("No file")]
    assert remarks == ["No file passed check 2. In 2 of them: @B is wrong."]


@pytest.mark.parametrize("shown", [str, pgm.Marks._repr_html_])
def test_a_name_cannot_steer_a_terminal(shown):
    assert "\\x1b[2J.bn" in shown(MARKS).replace("<span>\\</span>", "\\")
    assert "\x1b" not in shown(MARKS)


def test_a_notebook_shows_names_as_text_and_says_what_it_leaves_out():
    page = pgm.Marks(MARKS.checks, MARKS.rows * 70)._repr_html_()
    assert ("&lt;b&gt;" in page, "<b>" in page, "10 more files" in page) == (True, False, True)


def test_marks_compare_by_value():
    copied = pickle.loads(pickle.dumps(MARKS))
    assert (copied, hash(copied)) == (MARKS, hash(MARKS))
    assert copied != pgm.Marks(MARKS.checks, MARKS.rows[:2])
