"""Arithmetic, moments and entropies on the command line, in the REPL and in scripts."""

import pytest
from running import cli, cli_json


def run(tmp_path, script, status=0):
    path = tmp_path / "lecture.pgm"
    path.write_text(script, encoding="utf-8")
    return cli("run", path, status=status)


def test_the_command_takes_several_queries_and_the_usual_options():
    queries = ["P(Wet=T | Rains=T) / P(Wet=T)", "E(Rains + Wet)"]
    printed = cli("ask", "rusty_robot", *queries, "--given", "Outside", "--exact").stdout
    assert printed.splitlines() == [
        "P(Wet=T | Rains=T, Outside=T) / P(Wet=T | Outside=T) = 15/11",
        "E(Rains + Wet | Outside=T) = 34/25",
    ]


def test_json_says_whether_the_value_is_exact():
    exact, rounded = cli_json("ask", "rusty_robot", "Var(Rains)", "H(Rains)", "--exact")
    assert exact == {
        "query": "Var(Rains)", "value": "21/100", "unit": None, "exact": True, "within": None,
        "notes": [],
    }  # fmt: skip
    assert (rounded["unit"], rounded["exact"]) == ("bits", False)
    assert rounded["value"] == pytest.approx(0.8812908992306927)


@pytest.mark.parametrize(
    ("query", "value"), [("1/P(a and b)", "4"), ("E(a + b | a or b)", "4/3"), ("H(a, b)", "2")]
)
def test_with_no_model_the_variables_are_fair_coins(query, value):
    assert cli_json("ask", query, "--exact")[0]["value"] == value


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("1 - P(Rains=T)", "1 - P(Rains=T) = 0.300000"),
        ("1 − P(Rains=T)  # typeset", "1 - P(Rains=T) = 0.300000"),
        ("-log(P(Rains=T))", "-log(P(Rains=T)) = 0.356675"),
        ("(1 - P(Rains=T))^2 --exact", "(1 - P(Rains=T))^2 = 9/100"),
        ("P(Rains=T) - P(Outside=T) --exact", "P(Rains=T) - P(Outside=T) = 1/2"),
        ("P(Rains=T) + P(Outside=T)", "P(Rains=T) + P(Outside=T) = 0.900000"),
        ("E(Rains) --exact | Wet=F", "E(Rains | Wet=F) = 259/394"),
        ("ask P(Rains=T) / P(Outside=T) --exact", "P(Rains=T) / P(Outside=T) = 7/2"),
        ("ask 1 - P(Rains=T) E(Rains)", "1 - P(Rains=T) = 0.300000\nE(Rains) = 0.700000"),
        ("I(Rains; Outside)", "I(Rains; Outside) = 0.000000 bits"),
        ("observe Rains\nH(Rains)", "H(Rains | Rains=T) = 0.000000 bits"),
        ("p(Rains=T) --exact", "P(Rains=T) = 7/10"),
        ("Pr(Rains=T)", "P(Rains=T) = 0.700000"),
        ("P(New) = 0.25\n1 - P(New=T)", "1 - P(New=T) = 0.750000"),
        ("P(New) = 0.25\n-P(New=T)", "-P(New=T) = -0.250000"),
        ("P(New) = 0.25\n(P(New=T))", "P(New=T) = 0.250000"),
        ("P(New) = 0.25\nP(New=T) * P(Rains=T)", "P(New=T) * P(Rains=T) = 0.175000"),
    ],
)
def test_a_line_that_is_arithmetic_is_a_query(tmp_path, line, answer):
    assert run(tmp_path, f"load rusty_robot\n{line}\n").stdout == f"{answer}\n"


def test_a_script_can_expect_any_of_them(tmp_path):
    claims = [
        "P(Wet=T | Rains=T) / P(Wet=T) == 65/53",
        "P(Outside=T) - P(Rains=T) == -1/2",
        "H(Rains) == 0.881",
        "I(Rains; Outside) == 0",
        "E(Wet | Rains) == {T: 13/50, F: 1/10}",
        "Var(Wet | Rains) == [0.19, 0.09]",
    ]
    script = "load rusty_robot\n" + "".join(f"expect {claim}\n" for claim in claims)
    assert run(tmp_path, script).stdout.count("ok: ") == len(claims)
    failed = run(tmp_path, "load rusty_robot\nexpect E(Rains) == 1/2\n", status=1)
    assert "but it is 7/10" in failed.stderr


def test_a_fault_in_a_line_of_arithmetic_has_its_place(tmp_path):
    error = run(tmp_path, "load rusty_robot\nE(Rains + Wte)\n", status=1).stderr
    assert "Did you mean Wet?\n  E(Rains + Wte)\n            ^" in error


@pytest.mark.parametrize(
    "command",
    [
        ["explain", "rusty_robot", "E(Rains)"],
        ["ask", "rusty_robot", "1 - P(Rains=T)", "--method", "gibbs"],
        ["draw", "rusty_robot", "--query", "H(Rains)", "-o", "robot.svg"],
    ],
)
def test_other_commands_say_that_they_take_only_a_probability(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "this takes only one P(…)" in cli(*command, status=1).stderr
