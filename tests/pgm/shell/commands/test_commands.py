"""The command line: what each command prints, where, and with what exit status."""

import math
import os
import subprocess
import sys

import pytest
from running import cli, cli_json

import pgm
from pgm import plugins
from pgm.formats.files import bundled
from pgm.shell.commands.define import COMMANDS
from pgm.shell.commands.registry import all_commands

ROBOT = "rusty_robot"


def test_ask_echoes_what_it_understood_and_draws_bars():
    result = cli("ask", ROBOT, "P(Rains | not Wet)")
    assert result.stdout.splitlines() == [
        "P(Rains | Wet=F)",
        "  T  0.6574  █████████████▏",
        "  F  0.3426  ██████▉",
    ]
    assert not result.stderr


def test_given_applies_to_every_query_and_can_be_repeated():
    result = cli("ask", ROBOT, "P(Rains=T)", "P(Metal=T)", "--given", "Wet=F", "--given", "Metal")
    assert result.stdout.splitlines() == [
        "P(Rains=T | Wet=F, Metal=T) = 0.657360",
        "P(Metal=T | Wet=F, Metal=T) = 1.000000",
    ]


def test_ask_as_exact_json():
    number, table = cli_json("ask", ROBOT, "P(Rains=T)", "P(Rains)", "--given", "Wet=F", "--exact")
    log_p = pytest.approx(math.log(259 / 394))
    assert number == {"query": "P(Rains=T | Wet=F)", "p": "259/394", "log_p": log_p}
    assert table == {
        "query": "P(Rains | Wet=F)",
        "variables": ["Rains"],
        "conditions": [],
        "table": [{"states": ["T"], "p": "259/394"}, {"states": ["F"], "p": "135/394"}],
    }


def test_an_impossible_event_has_no_logarithm_in_json():
    [answer] = cli_json("ask", ROBOT, "P(Rusty=T, Metal=F)")
    assert (answer["p"], answer["log_p"]) == (0, None)


def test_marginals(robot):
    [answer] = cli_json("marginals", ROBOT, "--given", "not Wet")
    assert answer["given"] == ["Wet=F"]
    assert tuple(answer["marginals"]) == robot.variables
    assert answer["marginals"]["Rains"] == pytest.approx({"T": 259 / 394, "F": 135 / 394})
    assert "  Rains    T  0.6574  █" in cli("marginals", ROBOT, "--given", "Wet=F").stdout


def test_mpe(robot):
    [answer] = cli_json("mpe", ROBOT, "--given", "Rusty")
    assert answer["states"] == dict.fromkeys(robot.variables, "T")
    assert answer["p"] == pytest.approx(0.9 * 0.7 * 0.2 * 0.9 * 0.8)
    assert answer["log_p"] == pytest.approx(math.log(answer["p"]))


@pytest.mark.parametrize("names", [["Rains", "Outside"], ["Rains,Outside"]])
def test_map(names):
    assert cli("map", ROBOT, *names, "--given", "Rusty", "--exact").stdout.splitlines() == [
        "Most probable given Rusty=T",
        "  Rains    T",
        "  Outside  T",
        "  Rusty    T  (given)",
        "P(these states and the evidence) = 4599/50000",
    ]


def test_info():
    [answer] = cli_json("info", ROBOT)
    expected = {"variables": 5, "arcs": 4, "free_parameters": 11, "joint_parameters": 31}
    assert expected.items() <= answer.items()
    assert "11, where the full joint has 31" in cli("info", ROBOT).stdout


def test_check_reports_every_error_of_every_file(tmp_path):
    bad = tmp_path / "bad.bn"
    bad.write_text("P(Rains) = 1.5\nP(Wet | Rians) = T: 0.9  F: 0.1\n")
    result = cli("check", bad, ROBOT, status=1)
    assert result.stdout.splitlines() == [f"{bad}: 2 errors", "rusty_robot: ok, 5 variables"]
    assert f"{bad}:2:9: error: no variable named Rians. Did you mean Rains?" in result.stderr
    first, second = cli_json("check", bad, ROBOT, status=1)
    assert [error["line"] for error in first["errors"]] == [1, 2]
    assert second == {"file": ROBOT, "ok": True, "errors": []}


def test_every_example_is_listed_and_prints_as_a_model(tmp_path):
    [listed] = cli_json("examples")
    assert ROBOT in listed["examples"]
    for name in listed["examples"]:
        copy = tmp_path / bundled()[name].name
        copy.write_text(cli("examples", name).stdout, encoding="utf-8")
        assert pgm.load(copy).variables == pgm.load(name).variables


def test_the_bundled_data_print_as_csv():
    [listed] = cli_json("examples")
    assert "smoking.csv" in listed["data"]
    assert cli("examples", "smoking.csv").stdout.startswith("Smokes,Tar,Cancer,n\nT,T,T,323\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", ROBOT, "P(Rians)"], "Did you mean Rains?"),
        (["ask", ROBOT, "P(Rains"], "expected ')'"),
        (["ask", "rusty_robt", "P(Rains)"], "Did you mean rusty_robot?"),
        (["marginals", ROBOT, "--given", "Wet=damp"], "Wet has no state damp"),
        (["mpe", ROBOT, "--given", "Rusty, not Metal"], "Rusty=T and Metal=F"),
        (["mpe", ROBOT, "--memory", "16"], "--memory"),
        (["map", ROBOT, "Rains", "Rains"], "listed twice"),
        (["info", "."], "is a folder"),
        (["examples", "sprinkle"], "Did you mean sprinkler?"),
        (["repl", "missing.bn"], "no file or bundled model"),
    ],
)
def test_an_error_in_the_input_has_status_1(arguments, message):
    result = cli(*arguments, status=1)
    assert result.stderr.startswith("error: ")
    assert message in result.stderr
    assert not result.stdout


@pytest.mark.parametrize(
    "arguments",
    [["ask", ROBOT], ["map", ROBOT], ["check"], ["frob"], ["mpe", ROBOT, "--memory", "lots"]],
)
def test_wrong_usage_has_status_2(arguments):
    result = cli(*arguments, status=2)
    assert "Usage: pgm" in result.stderr
    assert not result.stdout


@pytest.mark.parametrize("name", all_commands())
def test_help_has_an_example(name):
    assert f"Example: pgm {name} " in cli(name, "--help").stdout


def test_a_classroom_query_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "pgm", "ask", ROBOT, "P(Rains=T | Wet=F)"]
    environment = {key: value for key, value in os.environ.items() if key != "PGM_TIER"}
    run = subprocess.run(command, capture_output=True, text=True, env=environment, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert run.stdout == "P(Rains=T | Wet=F) = 0.657360\n"
    assert "numpy" in imported
    assert not imported & {"numba", "pandas", "matplotlib", "networkx"}
    assert "pgm.explanations.working" not in imported


def test_a_plug_in_keeps_its_name_against_a_newer_command(monkeypatch):
    monkeypatch.setitem(COMMANDS, "track", all_commands()["track"])
    plugins.command("track")(lambda: "the plug-in's")
    assert cli("track").stdout == "the plug-in's\n"
