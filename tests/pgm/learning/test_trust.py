"""Learning that lets the model's own numbers count, or keeps them."""

from fractions import Fraction

import pandas as pd
import pytest
from running import cli

import pgm

LAMP = "P(Fault) = 0.1  P(Lamp | Fault) = T: 0.9  F: 0.05"
REPAIRS = pd.DataFrame({"Fault": list("TTTT"), "Lamp": list("TTFT")})


def test_trusted_numbers_count_as_rows():
    fitted = pgm.learn(pgm.parse(LAMP), REPAIRS, trust=10)
    assert fitted.probability("Fault", exact=True) == Fraction(5, 14)
    assert fitted.table("Lamp", exact=True).values[:, 0].tolist() == [
        Fraction(6, 7),
        Fraction(1, 20),
    ]
    both = pgm.learn(pgm.parse(LAMP), REPAIRS, prior=1, trust=10)
    assert both.table("Lamp", exact=True).values[:, 0].tolist() == [
        Fraction(13, 16),
        Fraction(1, 8),
    ]


def test_trust_with_gaps_is_the_fixed_point_of_em():
    frame = pd.DataFrame({"Fault": ["T", None], "Lamp": ["F", "T"]})
    fitted = pgm.learn(pgm.parse(LAMP), frame, trust=2)
    assert fitted.probability("Fault") == pytest.approx(
        (0.2 + 1 + fitted.probability("Fault", "Lamp")) / 4
    )


def test_a_kept_table_lets_em_find_what_is_hidden():
    tests = pd.DataFrame({"Test": list("TTFFFFFFFF")})
    for table in ("T: 0.9  F: 0.1", "noisy_or(Ill: 8/9, leak: 0.1)"):
        model = pgm.parse(f"P(Ill) = ?  P(Test | Ill) = {table}")
        fitted = pgm.learn(model, tests, hidden="Ill", keep=["Test"])
        assert fitted.probability("Ill") == pytest.approx(1 / 8)
        assert fitted.table("Test", exact=True) == model.table("Test", exact=True)
        assert ("noisy_or" in fitted.to_text()) == ("noisy_or" in table)


def test_a_shared_table_and_a_series_are_kept_whole():
    tied = pgm.parse("table Coin = 0.3  P(A) = Coin  P(B) = Coin  P(C) = 0.5")
    frame = pd.DataFrame({"A": ["T"], "B": ["T"], "C": ["T"]})
    for name in ("A", "Coin"):
        fitted = pgm.learn(tied, frame, keep=name)
        assert [fitted.probability(name) for name in "ABC"] == [0.3, 0.3, 1]
    world = pgm.load("umbrella_world")
    days = pd.DataFrame({"Umbrella": list("TTTFFFTTTTFF")})
    fitted = pgm.learn(world, days, hidden="Rain", keep="Umbrella", trust=1)
    assert fitted.table("Umbrella") == world.table("Umbrella")
    assert fitted.log_likelihood(days) > world.log_likelihood(days)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LAMP, {"keep": ["Fault", "Lamp"]}, "nothing to learn"),
        (LAMP, {"keep": "Lmap"}, "Did you mean Lamp"),
        (LAMP, {"trust": -1}, "trust must be"),
        ("arcs Fault -> Lamp", {"keep": "Lamp"}, "no numbers to keep"),
        ("arcs Fault -> Lamp", {"trust": 5}, "it has none"),
        ("P(Fault) = ? P(Lamp | Fault) = T: 1 F: 0", {"keep": "Lamp"}, "rule out 1 row .* Lamp=F"),
    ],
)
def test_what_cannot_be_trusted_or_kept(text, options, message):
    with pytest.raises(pgm.Error, match=message):
        pgm.learn(pgm.parse(text), REPAIRS, **options)


def test_the_command_says_what_it_trusted_and_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lamp.bn").write_text(LAMP + "  P(Other) = 0.5")
    REPAIRS.assign(Other="T").to_csv("repairs.csv", index=False)
    text = cli("learn", "lamp.bn", "repairs.csv", "--trust", "10", "--keep", "Lamp", "Other").stdout
    assert "counted as 10 rows a line, for Fault. It kept the numbers for Lamp and Other" in text
    assert "P(Fault) = 5/14" in text
    assert "extra argument" in cli("learn", "lamp.bn", "repairs.csv", "Lamp", status=2).stderr
