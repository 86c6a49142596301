"""Statements typed on top of a model."""

from pathlib import Path

import pytest
from running import cli

import pgm
from pgm.networks.building.tables import TableReader

MODEL = """var S in {low, mid, high}  P(S) = [0.6, 0.3, 0.1]
P(B | S) = low: 0.9  mid: 0.5  high: 0.2
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def piped(*lines):
    return cli("repl", input="\n".join(lines))


@pytest.mark.parametrize("name", ["m.bn", "m.net", "m.bif"])
@pytest.mark.parametrize("more", [[], ["P(Z) = 0.5"]])
def test_states_in_a_new_order_keep_their_numbers(name, more):
    pgm.save(pgm.parse(MODEL), name)
    checks = ["expect P(S) == [0.1, 0.6, 0.3]", "expect P(B=T) == 0.71", "undo"]
    done = piped(f"load {name}", *more, "var S in {high, low, mid}", *checks)
    assert "keep their numbers" in done.stderr


def test_learned_numbers_and_factors_stay_with_their_states():
    Path("d.csv").write_text("S,B\nlow,T\nlow,T\nlow,F\nhigh,F\n")
    lines = ["arcs S -> B", "learn d.csv", "var S in {low, high}", "var B in {T, F}"]
    done = piped(*lines, "expect P(S=low, B=T) == 1/2")
    assert "ok: " in done.stdout
    lines = ["var S in {a, b}", "factor(S) = [3, 1]", "var S in {b, a}", "expect P(S=a) == 3/4"]
    assert "ok: " in piped(*lines).stdout


def test_numbers_typed_after_the_new_order_follow_it():
    lines = [MODEL, "var S in {high, low, mid}", "P(S) = [0.6, 0.3, 0.1]"]
    assert "ok: " in piped(*lines, "expect P(S=high) == 0.6").stdout


@pytest.mark.parametrize("start", [[], ["load arcs.bn"]])
def test_a_list_typed_before_any_states_is_for_those_that_follow(start):
    Path("arcs.bn").write_text("arcs A -> B  P(B | A) = else: 1")
    done = piped(*start, "P(A) = [0.2, 0.8]", "var A in {no, yes}", "expect P(A=yes) == 0.8")
    assert "so now no has 0.2 and yes has 0.8" in done.stderr
    assert "ok: " in done.stdout


def test_a_list_in_a_file_was_for_true_and_false():
    Path("m.bn").write_text("P(A) = [0.2, 0.8]")
    done = piped("load m.bn", "var A in {F, T}", "expect P(A=T) == 0.2")
    assert "keep their numbers" in done.stderr
    assert "ok: " in done.stdout


def test_a_noisy_max_in_a_new_order_is_not_said_to_keep_its_numbers():
    lines = ["var F in {a, b, c}", "P(C) = 1", "P(F | C) = noisy_max(C: [0.7, 0.2, 0.1])"]
    done = piped(*lines, "var F in {c, b, a}")
    assert "the distribution of F changes" in done.stderr
    assert "keep their numbers" not in done.stderr


def test_an_entry_that_overrules_the_other_state_says_so():
    done = piped("P(A=T) = 0.1", "P(A=F) = 0.5", "expect P(A=T) == 0.5")
    assert "replaces that of its other state" in done.stderr
    assert "ok: " in done.stdout


def test_an_edit_reads_only_the_tables_that_it_touches(monkeypatch):
    tables, read = [], TableReader.read

    def counted(reader, *arguments, **options):
        tables.append(reader.name)
        return read(reader, *arguments, **options)

    monkeypatch.setattr(TableReader, "read", counted)
    piped(MODEL, "P(B=T)", "P(Z) = 0.5", "P(Z=T)", "P(S) = uniform", "expect P(B=T) == 8/15")
    assert tables == ["S", "B", "Z", "S"]


def test_a_command_that_goes_by_the_data_says_that_it_ignores_the_evidence():
    Path("d.csv").write_text("Rains\nT\n")
    done = piped("load rusty_robot", "observe Outside", "predict d.csv --target Wet")
    assert "What is observed does not apply to predict" in done.stderr
