"""What each line of a script does to one file. This is the child's work, in the test's process."""

from pathlib import Path

import pytest

import pgm
from pgm.api.marking.messages import Checked, Unreadable
from pgm.formats.files import scripts
from pgm.shell.marker.proofreading import read_script
from pgm.shell.marker.sitting import Sitting
from pgm.storage.reading import beside, read_source
from pgm.storage.writing import writing_nothing
from pgm.text.errors import Source

MODEL = "let p = 0.2  P(Rains) = p  P(Wet | Rains) = T: 0.9  F: 0.1  P(Coin) = 1/2"
RENAMED = MODEL.replace("Wet", "Damp")
COIN = "expect P(Coin=T) == 1/2"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def script(*lines):
    return read_script(Source("\n".join(lines), "key.pgm"))


def news(model, *lines):
    (path := Path("student.bn").absolute()).write_text(model)
    with writing_nothing():
        return list(Sitting(script(*lines), path).news())


def faults(model, *lines):
    return [each.fault for each in news(model, *lines) if isinstance(each, Checked)]


def passes(model, *lines):
    return [fault is None for fault in faults(model, *lines)]


def test_a_check_fails_alone():
    wrong, lacking, right = faults(RENAMED, "expect P(Rains=T) == 1", "expect P(Wet=T) == 1", COIN)
    assert wrong == "expected P(Rains=T) == 1, but it is 1/5 (0.2)."
    assert lacking.startswith("no variable named Wet.")
    assert right is None


def test_other_lines_apply_as_under_run():
    Path("days.csv").write_text("Rains,Wet,Coin\nT,T,T\nT,F,F\nT,T,F\nF,F,T\n")
    lines = [
        "observe Wet", "expect P(Rains=T) == 9/13", "forget Wet",
        "let p = 1/2", "expect P(Wet=T) == 1/2", "undo", "expect P(Rains=T) == 1/5",
        "P(Wet | Rains) =", "  T: 1", "  F: 0", "expect P(Wet=T) == 1/5",
        "learn days.csv", "expect P(Rains=T) == 0.75", "reload", "expect P(Wet=T) == 13/50",
        "quit", "expect P(Wet=T) == 0",
    ]  # fmt: skip
    assert faults(MODEL, *lines) == [None] * 6


def test_load_means_the_students_file_and_keeps_its_parameters():
    lines = ["load rusty_robot", COIN, "load rusty_robot --let p=1/3", "expect P(Rains=T) == 1/3"]
    assert passes(MODEL, *lines) == [True, True]
    assert script(*lines).outline.solution.name == "rusty_robot.bn"
    assert script("load absent.bn", COIN).outline.solution is None


def test_a_check_before_load_is_not_asked_of_fair_coins():
    assert passes("P(Coin) = 0.9", COIN, "load solution.bn", COIN) == [False, False]


@pytest.mark.parametrize("text", ["", "# to do", "let p = 1", "P(Coin) =", "load rusty_robot"])
def test_a_file_with_no_model_earns_nothing_from_the_scripts_own_statements(text):
    *before, unreadable = news(text, COIN, "P(Coin) = 1/2", COIN, "reload", COIN)
    assert [each.fault for each in before if isinstance(each, Checked)] == [unreadable.reason] * 3


@pytest.mark.parametrize(
    ("forgetting", "is_mended"),
    [("forget", True), ("forget Wet Rains", True), ("forget Wet", False), ("reload", False)],
)
def test_checks_fail_for_as_long_as_they_lack_their_evidence(forgetting, is_mended):
    first, second = faults(RENAMED, "observe Wet=T, Rains=F", COIN, forgetting, COIN)
    assert first.startswith("at line 1 of the script, no variable named Wet.")
    assert (second is None) == is_mended


def test_what_was_observed_is_forgotten_together_with_what_could_not_be():
    lines = ["observe Coin=T", "observe Wet=T", "forget Wet, Coin", COIN]
    assert passes(RENAMED, *lines) == [True]


def test_checks_fail_for_as_long_as_they_lack_a_change_to_the_model():
    Path("days.csv").write_text("Rains,Wet,Coin\nT,T,T\nF,F,F\n")
    assert passes(RENAMED, COIN, "learn days.csv", COIN, "reload", COIN) == [True, False, True]


def test_a_parameter_that_the_file_lacks_fails_only_the_checks_under_it():
    found = news("P(Coin) = 1/2", "load s.bn --let p=1", COIN, "load s.bn", COIN)
    assert [each.fault is None for each in found if isinstance(each, Checked)] == [False, True]
    assert not any(isinstance(each, Unreadable) for each in found)


def test_no_line_writes_a_file():
    Path("days.csv").write_text("Rains,Wet,Coin\nT,T,T\nF,F,F\n")
    Path("other.bn").write_text("P(Coin) = 1")
    lines = [
        "P(Coin) = 0.1", "save", "convert student.bn", "draw -o a.dot --watch", "sample -o b.csv",
        "learn days.csv -o other.bn", "reload", "expect rows of learn days.csv -o new.bn == 2",
        "reload", COIN,
    ]  # fmt: skip
    assert faults(MODEL, *lines) == [None, None]
    files = {path.name: path.read_text() for path in Path().glob("*") if path.name != "days.csv"}
    assert files == {"student.bn": MODEL, "other.bn": "P(Coin) = 1"}


def test_random_draws_are_the_same_for_everyone():
    line = "expect P(Wet=T) --method likelihood --samples 1000 == 0"
    [first], [second] = faults(MODEL, line), faults(MODEL, line)
    assert first == second
    assert "but it is 0.2" in first


def test_a_bug_fails_one_check(monkeypatch):
    monkeypatch.setattr("pgm.api.reports.info", lambda model: 1 / 0)
    broken, sound = faults(MODEL, "expect variables of info == 3", COIN)
    assert ("ZeroDivisionError" in broken, sound) == (True, None)


def test_claims_that_are_alike_are_told_apart():
    checks = script(COIN, "observe Wet", f"{COIN}  # again", "expect count == 1").outline.checks
    assert checks == ("P(Coin=T) == 1/2 (line 1)", "P(Coin=T) == 1/2 (line 3)", "count == 1")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("P(A | B) = T: 0.5 ]", "found ']'"),
        ("expect P(A=T == 1", "expected ')'"),
        ("expect 1 - P(A=T == 1", "expected"),
        ("expect P(A=T) = 1", "write expect QUERY == VALUE"),
        ("expect P(A=T) == 0.7x", "it is not a number"),
        ("expect count == many", "it is not a number"),
        ("expect P(A) == [0.7, 0.3", "is missing"),
        ("expect A ⊥ B == yes", "no verdict named yes"),
        ("expect P(A=T) --exat == 1", "--exat"),
        ("expect P(A=T) | B= == 1", "expected"),
        ("expect arcs of inf == 1", "Did you mean info?"),
        ("expect save == 1", "cannot be checked"),
        ("expect passed of mark key.pgm a.bn == 1", "cannot be checked"),
        ("observe A=", "expected"),
        ("obsrve A=T", "Did you mean observe?"),
        ("set digits x", "whole number"),
        ("learn absent.csv", "there is no file absent.csv"),
        ("load other.bn", "cannot load a second model"),
        ("new", "another model"),
        ("run other.pgm", "another script"),
    ],
)
def test_every_fault_of_the_script_is_found_with_no_model(line, message):
    with pytest.raises(pgm.Error) as raised:
        script("load solution.bn", line, COIN, line)
    assert [(each.place.source.name, each.place.line) for each in raised.value.problems] == [
        ("key.pgm", 2),
        ("key.pgm", 4),
    ]
    assert message in raised.value.message


def test_a_script_must_expect_something():
    with pytest.raises(pgm.Error, match="has no expect line"):
        script("P(Rains | Wet)", f"# {COIN}")


def test_the_bundled_scripts_have_no_fault_but_that_they_use_several_models():
    messages = []
    for path in scripts().values():
        token = beside.set(path.parent)
        try:
            read_script(read_source(path))
        except pgm.Error as error:
            messages += [each.message for each in error.problems]
        finally:
            beside.reset(token)
    assert messages
    assert [m for m in messages if "second model" not in m and "another model" not in m] == []
