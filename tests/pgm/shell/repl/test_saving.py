"""`save` changes only what was changed."""

import gzip
from pathlib import Path

import pytest

import pgm
from pgm.shell.repl.loop import Repl

MODEL = """\
# Two sensors.
let prior = 0.5
table Sensor = T: 0.9  F: 0.2   # from the maker
P(Fire) = prior
for i in 1..2 {
  # Each by itself.
  P(Bell[i] | Fire) = Sensor
}
define Both = Bell[1] and Bell[2]
"""


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := Path("m.bn")).write_text(MODEL)
    return path


def session(*lines):
    repl = Repl()
    assert repl.feed(lines)
    return repl


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_every_other_byte_stays(file, mark, end):
    text = f"{mark}# cafe\u0301\n\tP(“e\u0301”)\u00a0= 0.5  P(A) = 0.5  # e\u0301\n\n\nP(B) = 1"
    file.write_bytes(text.replace("\n", end).encode())
    session("load m.bn", "P(A | B) =", "  T: 1", "  F: 0", "P(C) = 1", "save")
    after = text.replace("P(A) = 0.5  # e\u0301", "P(A | B) =  # \u00e9\n  T: 1\n  F: 0")
    after += "\nP(C) = 1\n"
    assert file.read_bytes() == after.replace("\n", end).encode()


def test_saving_with_no_change_leaves_no_backup(file):
    session("load m.bn", "save")
    assert [path.read_text() for path in Path().iterdir()] == [MODEL]


def test_a_new_name_gets_the_old_text(file):
    session("load m.bn", "prior = 0.1", "# This is about what follows.", "save new.bn.gz")
    assert gzip.decompress(Path("new.bn.gz").read_bytes()).decode() == MODEL.replace(
        "let prior = 0.5", "prior = 0.1"
    )
    assert file.read_text() == MODEL


def test_a_value_from_the_command_line_is_saved_but_is_no_change(file):
    repl = session("load m.bn --let prior=1/3")
    assert not repl.workspace.changes
    assert repl.feed(["save"])
    assert file.read_text() == MODEL.replace("0.5", "1/3")


def test_learning_changes_only_the_tables(file):
    Path("d.csv").write_text("Fire,Bell[1],Bell[2]\nT,T,T\nT,T,F\nF,F,F\nF,F,F\n")
    session("load m.bn", "learn d.csv", "save")
    table = "table Sensor =   # from the maker\n  T: 0.75  # n = 4\n  F: 0     # n = 4"
    assert file.read_text() == MODEL.replace(MODEL.splitlines()[2], table)


def test_learning_again_leaves_no_old_counts(file):
    file.write_text("# A chain.\nfor t in 1..2 { arcs X[t-1] -> X[t] }\n")
    Path("d.csv").write_text("X[0],X[1],X[2]\na,T,T\nb,F,F\n")
    Path("e.csv").write_text("X[0],X[1],X[2]\na,F,F\nb,T,F\nb,T,F\n")
    session("load m.bn", "learn d.csv -o m.bn", "learn e.csv", "save")
    assert file.read_text().startswith("# A chain.\nfor t in 1..2 { arcs X[t-1] -> X[t] }\n")
    assert file.read_text().count("# n =") == 5
    assert pgm.load(file).probability("X[1]") == pytest.approx(2 / 3)


def test_tables_learned_in_a_loop_keep_their_plate(file):
    file.write_text("for t in 1..2 {\n  # A coin.\n  P(X[t]) = 0.5\n}\n")
    Path("d.csv").write_text("X[1],X[2]\nT,F\n")
    session("load m.bn", "learn d.csv", "save")
    assert file.read_text() == (
        "for t in 1..2 {\n  # A coin.\n  var X[t]\n}\nP(X[1]) = 1  # n = 1\nP(X[2]) = 0  # n = 1\n"
    )


def test_a_model_from_another_format_takes_what_was_typed():
    pgm.save(pgm.parse("P(A) = 0.5  P(B) = 0.5"), "m.bif")
    session("load m.bif", "let p = 0.1", "P(A) = p  # mine", "save new.bn")
    assert Path("new.bn").read_text() == "P(A) = p  # mine\nP(B) = 0.5\nlet p = 0.1\n"


def test_an_edit_made_meanwhile_stays(file):
    repl = session("load m.bn", "let prior = 0.1")
    file.write_text(edited := f"# Mine.\n{MODEL}P(New) = prior\n")
    assert repl.feed(["save"])
    assert file.read_text() == edited.replace("0.5", "0.1")


def test_undo_after_save_keeps_the_name_and_takes_back_the_change():
    repl = session("P(A) = 0.5", "P(B) = 1", "save new.bn", "P(C) = 1", "save", "undo", "undo")
    assert repl.feed(["P(A)"])
    assert (repl.model().variables, repl.workspace.changes) == (("A",), 2)
    assert repl.feed(["save"])
    assert Path("new.bn").read_text() == "P(A) = 0.5\n"


def test_undo_after_save_gives_back_the_loaded_file(file):
    session("load m.bn", "P(Bell[1]) = 1", "save", "undo", "expect P(Bell[1]=T) == 0.55", "save")
    assert file.read_text() == MODEL


def test_undo_takes_back_only_what_was_typed(file):
    repl = session("load m.bn", "prior = 0.1", "P(New) = 1")
    file.write_text(edited := MODEL.replace("0.9", "0.85"))
    assert repl.feed(["save", "undo", "undo", "expect P(Bell[1] | Fire=T) == [0.85, 0.15]", "save"])
    assert file.read_text() == edited


@pytest.mark.parametrize("between", [[], ["P(Fire)"], ["save"], ["P(New) = 1", "save", "undo"]])
def test_undo_does_not_lose_an_edit_that_came_after_the_save(file, between, capsys):
    repl = session("load m.bn", "prior = 0.1", "save")
    file.write_text(edited := file.read_text().replace("0.9", "0.85"))
    assert repl.feed(between)
    assert not repl.feed(["undo"])
    assert "would lose that edit" in capsys.readouterr().err
    assert repl.feed(["save"])
    assert file.read_text() == edited


def test_an_edit_that_brings_back_what_was_undone_says_so(file):
    repl = session("load m.bn", "prior = 0.1", "save", "undo")
    file.write_text(file.read_text() + "P(New) = 1\n")
    with pytest.warns(pgm.InputWarning, match="what undo took back is back"):
        assert repl.feed(["expect P(Fire=T) == 0.1"])


def test_each_count_is_that_of_its_row_and_the_last_data(file):
    file.write_text("P(A) = 0.5  # guess\nP(B | A) = # Smith\n  T: 0.5  # one\n  F: 0.5  # two\n")
    Path("d.csv").write_text("A,B\n" + (rows := "T,T\nF,T\nF,F\n"))
    Path("e.csv").write_text("A,B\n" + 2 * rows)
    session("load m.bn", "learn d.csv", "save", "load m.bn", "learn e.csv", "save")
    start, last = "P(A) = 1/3  # n = 6  # guess\nP(B | A) = # Smith\n", "  F: 0.5  # n = 4\n"
    assert file.read_text() == f"{start}  T: 1    # n = 2\n{last}"
    for learning in ([], ["learn e.csv"]):
        session("load m.bn", *learning, "P(B=T | A=T) = 0.01", "save")
        assert file.read_text() == f"{start}  T: 0.01\n{last}"


def test_a_text_that_would_read_differently_is_never_saved(file, monkeypatch):
    monkeypatch.setattr("pgm.editing.splicing.Splicer.edits", lambda *_, **__: [])
    with pytest.warns(pgm.InputWarning, match="written afresh"):
        session("load m.bn", "let prior = 0.1", "save")
    assert pgm.load(file).probability("Fire") == 0.1
    assert Path("m.bn.bak").read_text() == MODEL
