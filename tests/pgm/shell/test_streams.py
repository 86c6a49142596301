"""Pipes, consoles that lack our symbols, Windows, and notebooks."""

import io
import math
import os
import subprocess
import sys
from contextlib import redirect_stdout
from fractions import Fraction
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from running import cli

import pgm
from pgm import plugins
from pgm.shell import cli as program
from pgm.shell.commands.define import COMMANDS
from pgm.storage import folders
from pgm.text.errors import width

CITIES = 'var City in {"Łódź", "Köln"} P(City) = [1, 0]'
posix = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shell(line, **environment):
    line = line.replace("PGM", f"'{sys.executable}' -m pgm")
    return subprocess.run(["bash", "-c", line], capture_output=True, env=os.environ | environment)


def printed(value, encoding):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding)) as stream:
        print(value() if callable(value) else value, flush=True)
        return stream.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_every_result_prints_on_any_console(robot, encoding):
    table = printed(robot.ask("P(Rains)"), encoding)
    assert "0.7000  " + ("█" if encoding == "cp437" else "#") * 14 in table
    with pytest.raises(pgm.Error) as cycle:
        pgm.parse("arcs A -> B -> A")
    cities = pgm.parse(CITIES)
    for value, part in [
        (robot.marginals(), "0.2120"),
        (robot.estimate("P(Rains)", method="likelihood", samples=200, seed=1), "effective"),
        (robot.ask("Rains ⊥ Outside | Wet"), "Rains -> Wet <- Outside"),
        (robot.independencies()[-1], "Rusty _|_ Rains"),
        (pgm.explain(robot, "P(Wet)"), "_Rains"),
        (lambda: "\n".join(robot.query("Wet").lines()), "0.2120"),
        (cycle.value, "A -> B"),
        (cities.mpe(), r"\u0141"),
        (cities.sat(), r"\u0141"),
        (pgm.parse("P(Ł) = 1"), r"\u0141"),
    ]:
        assert part in printed(value, encoding)


@posix
@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "sample city.bn -n 1",
        "predict city.bn rows.csv --target City",
        "learn city.bn rows.csv",
        "show city.bn Łódź",
        "explain city.bn 'P(City)' --format markdown",
    ],
)
def test_the_text_of_a_file_is_piped_as_utf_8(line):
    Path("city.bn").write_text(f"{CITIES} P(Łódź) = 0.5", "utf-8")
    Path("rows.csv").write_text("City,Łódź\nŁódź,T\n", "utf-8")
    assert "Łódź" in shell(f"PGM {line}", PYTHONIOENCODING="cp1252").stdout.decode("utf-8")


@posix
@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "cat a.csv | PGM learn a.bn /dev/stdin",
        "cat a.csv | PGM learn a.bn -",
        "PGM learn <(cat a.bn) <(cat a.csv)",
        "mkfifo pipe.csv; cat a.csv > pipe.csv & PGM learn a.bn pipe.csv",
        "PGM run <(echo 'load a.bn'; echo 'learn a.csv')",
    ],
)
def test_a_pipe_is_read_as_a_file_is(line):
    Path("a.bn").write_text("P(A) = ?")
    Path("a.csv").write_text("A\n" + "T\nT\nT\nF\n" * 10_000)
    assert b"[0.25, 0.75]  # n = 40,000" in shell(line).stdout


def test_a_command_that_reads_its_data_twice_reads_a_pipe_once():
    Path("a.bn").write_text("arcs A -> B")
    Path("d.csv").write_text(rows := "A,B\n" + "T,T\nT,F\nF,F\nF,T\n" * 3)
    options = ["--target", "B", "--prior", 1, "--folds", 2, "--against", "a.bn"]
    piped = cli("crossval", "a.bn", "-", *options, input=rows)
    assert piped.stdout == cli("crossval", "a.bn", "d.csv", *options).stdout


@posix
@pytest.mark.slow
@pytest.mark.parametrize("tail", ["| head -1", "-o /dev/stdout | head -1", ">&-"])
def test_a_reader_that_leaves_early_causes_no_complaint(tail):
    assert shell(f"PGM sample rusty_robot -n 60000 {tail}", PGM_TIER="numpy").stderr == b""


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_is_an_error():
    done = shell("PGM marginals rusty_robot > /dev/full")
    assert done.returncode == 1
    assert done.stderr.count(b"\n") == 1
    assert b"No space left" in done.stderr


STATES = ["=1+1", "+A1", "-A1", "@A1", "'=1+1", " =2", "-1", "+", "a\x1b[31mred", "a\rb"]


@pytest.mark.parametrize("to_file", [False, True])
def test_cells_are_safe_to_open_and_read_back(to_file):
    tables = {"=A": [1 / len(STATES)] * len(STATES)}
    model = pgm.network(states={"=A": STATES}, tables=tables)
    text = "".join(plugins.reports.sample(model, 200, seed=1))
    assert set(text.splitlines()) == {
        *["'=A", "'=1+1", "'+A1", "'-A1", "'@A1", "''=1+1", "' =2", "-1", "+"],
        *[r"a\x1b[31mred", r"a\rb"],
    }
    plugins.write_whole(Path("s.csv"), [text])
    data = pgm.encode(model, "s.csv" if to_file else pd.read_csv("s.csv", dtype=str))
    assert [STATES[code] for code in data.codes[:, 0]] == model.sample(200, seed=1)["=A"].tolist()
    assert model.log_likelihood("s.csv") == pytest.approx(200 * math.log(1 / len(STATES)))


def test_states_that_are_taken_from_safe_cells_lose_the_apostrophe():
    Path("m.bn").write_text('var A in {"+a", "-a"} P(A) = uniform')
    cli("sample", "m.bn", "-n", 40, "--seed", 1, "-o", "s.csv")
    assert pgm.learn(pgm.parse("P(A) = ?"), "s.csv").states("A") == ("+a", "-a")


@pytest.mark.parametrize("words", ["predict m.bn d.csv --target A", "biasvar m.bn d.csv -o -"])
def test_every_table_is_written_safely(words):
    Path("m.bn").write_text('var A in {"=1+1", "@\x1b[2J"} P(A) = uniform P(B) = 0.5')
    Path("d.csv").write_text("A,B\n=1+1,T\n=1+1,F\n")
    text = cli(*words.split()).stdout
    assert ("'=1+1" in text, r"'@\x1b[2J" in text, "\x1b" in text) == (True, True, False)


def test_a_plug_in_cannot_steer_the_terminal_through_a_pipe(capsys):
    plugins.emit(["a\x1b[2J\rb\r\n"], None)
    assert capsys.readouterr().out == "a\\x1b[2J\\rb\r\n"


def test_windows_leaves_a_formula_alone(monkeypatch, capsys):
    class Windows:
        name = "nt"

        def __getattr__(self, name):
            return getattr(os, name)

    monkeypatch.setattr(click.core, "os", Windows())
    monkeypatch.setattr(click.core, "_expand_args", lambda _: pytest.fail("expanded"))
    monkeypatch.setattr(sys, "argv", ["pgm", "count", "~A or B"])
    with pytest.raises(SystemExit):
        program.main()
    assert capsys.readouterr().out.startswith("3\n")


def test_check_expands_a_pattern_that_the_shell_did_not():
    for name in ("a.bn", "b.bn", "[a].bn"):
        Path(name).write_text("P(A) = 0.5")
    assert cli("check", "?.bn").stdout == "a.bn: ok, 1 variable\nb.bn: ok, 1 variable\n"
    assert cli("check", "[a].bn").stdout == "[a].bn: ok, 1 variable\n"
    assert "no file" in cli("check", "*.bif", status=1).stderr


@pytest.mark.slow
def test_ipython_leaves_states_alone_and_fills_in_names():
    lines = [
        "%load_ext pgm",
        "low, high, name, p = 1, 2, 'rusty_robot', 0.25",
        "%pgm load $name",
        "%pgm P(Rains) = {p}",
        "%pgm draw --page",
        "%pgm var D in {1, 2, 3}",
        "%pgm var E in {low, high}",
        '%pgm var F in {low} var "$low"',
        "model = %pgm",
        "print(model.probability('Rains'), *map(model.states, ['D', 'E', 'F', '$low']))",
    ]
    Path("cells.ipy").write_text("\n".join(lines))
    output = subprocess.check_output([sys.executable, "-m", "IPython", "--quick", "cells.ipy"])
    assert b"0.25 ('1', '2', '3') ('low', 'high') ('low',) ('T', 'F')" in output
    assert b"<pgm.WebPage of" in output


@pytest.mark.parametrize(("text", "columns"), [("☀️", 2), ("雨", 2), ("e\u0301", 1), ("👩‍🔬", 2)])
def test_widths_are_a_terminals(text, columns):
    assert width(text) == columns


def test_a_history_in_the_old_place_stays_in_use(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "old"))
    monkeypatch.setattr(folders.platformdirs, "user_state_path", lambda *_, **__: tmp_path)
    assert folders.history_file() == tmp_path / "history"
    (old := tmp_path / "old" / "pgm" / "history").parent.mkdir(parents=True)
    old.touch()
    assert folders.history_file() == old


def test_a_plug_in_may_return_text_and_fractions(monkeypatch):
    monkeypatch.setitem(COMMANDS, "said", None)
    plugins.command("said")(lambda: "hello")
    assert cli("said").stdout == "hello\n"
    plugins.command("said")(lambda: plugins.Report("", {"p": Fraction(1, 3), "n": np.int64(2)}))
    assert cli("said", "--json").stdout == '{"p": "1/3", "n": 2}\n'
