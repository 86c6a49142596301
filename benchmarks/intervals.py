"""How often the plug-in's 95% intervals hold the truth, and how wide they are.

    python benchmarks/intervals.py [--sets N] [--seed S] [SETTING ...]

Each setting has a true network. Data sets are drawn from it, its tables are learned from each, and
the intervals of `biasvar.parameters` and `biasvar.query` are compared with the true values.
"""

import argparse
import itertools
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

os.environ.setdefault("PGM_TIER", "numba")

import pgm
from pgm.plugins import biasvar

if __name__ == "coverage":  # Numba tries to import that package, and from this folder finds us.
    raise ImportError("this is a benchmark, and not the package that measures test coverage")

LEAST_COVERAGE, WIDEST_RATIO = 0.9, 1.2

REPLICATES = 50
"""They give only the variance. An interval has draws of its own, as many as with the default."""

PLENTY_OF_ROWS, PLENTY_OF_CASES = 500, 25
"""Data are plentiful for a number with this many rows, and worth this many cases each way."""


def network(**tables: tuple[str, Callable[..., Any]]) -> pgm.Model:
    """Make a network of Booleans from each one's parents, and its chance as their function."""
    lines = []
    for name, (parents, chance) in tables.items():
        if not parents:
            lines.append(f"P({name}) = {chance()}")
            continue
        lines.append(f"P({name} | {', '.join(parents)}) =")
        for states in itertools.product((1, 0), repeat=len(parents)):
            lines.append(f"  {', '.join('FT'[state] for state in states)}: {chance(*states):.6f}")
    return pgm.parse("\n".join(lines))


def five_causes(chance: Callable[..., float]) -> pgm.Model:
    """Five fair coins, and an outcome whose table has 32 rows."""
    return network(**dict.fromkeys("ABCDE", ("", lambda: 0.5)), Y=("ABCDE", chance))


COIN = network(A=("", lambda: 0.3))
RARE_COIN = network(A=("", lambda: 0.004))
CHAIN = network(
    A=("", lambda: 0.4), B=("A", lambda a: 0.25 + 0.5 * a), C=("B", lambda b: 0.2 + 0.5 * b)
)
SCREENING = network(D=("", lambda: 0.02), S=("D", lambda d: 0.95 if d else 0.03))
RARE_OUTCOME = five_causes(lambda *_: 0.03)
EVEN_OUTCOME = five_causes(lambda *_: 0.5)
ROWS_DIFFER = five_causes(lambda a, *others: 0.02 + 0.8 * a + 0.04 * sum(others))
DIE = pgm.parse("""
    var X in {a, b, c, d, e, f}
    P(X) = [0.5, 0.25, 0.12, 0.08, 0.04, 0.01]
    P(Y | X) = a: 0.1  b: 0.3  c: 0.5  d: 0.7  e: 0.9  f: 0.99
""")
FIFTY_COINS = pgm.parse("for i in 1..50 { P(A[i]) = 0.5 }")
NAIVE_BAYES = pgm.parse("P(Y) = 0.1  for i in 1..30 { P(R[i] | Y) = else: 0.5 }")
FRONT_DOOR = network(
    U=("", lambda: 0.4),
    X=("U", lambda u: 0.2 + 0.6 * u),
    M=("X", lambda x: 0.15 + 0.7 * x),
    Y=("MU", lambda m, u: 0.1 + 0.4 * m + 0.4 * u),
)
CONFOUNDED = network(
    U=("", lambda: 0.5),
    X=("U", lambda u: 0.1 + 0.8 * u),
    Y=("XU", lambda x, u: 0.1 + 0.1 * x + 0.7 * u),
)


@dataclass(frozen=True)
class Setting:
    name: str
    truth: pgm.Model
    rows: int
    query: str
    gaps: float = 0
    """The share of the data's cells that are blanked at random."""
    options: dict[str, Any] = field(default_factory=dict)


SETTINGS = [
    Setting("one coin", COIN, 20, "P(A=T)"),
    Setting("rare coin", RARE_COIN, 500, "P(A=T)"),
    Setting("chain", CHAIN, 20, "P(A=T | C=T)"),
    Setting("chain", CHAIN, 500, "P(A | C)"),
    Setting("chain", CHAIN, 5000, "P(A=T | C=T)"),
    Setting("chain, prior 5", CHAIN, 50, "P(C=T | do(A=T))", options={"prior": 5}),
    Setting("screening", SCREENING, 200, "P(D=T | S=T)", options={"bdeu": 1}),
    Setting("screening", SCREENING, 5000, "P(D=T | S=T)"),
    Setting("six states", DIE, 60, "P(X | Y=T)"),
    Setting("32 rows, all 0.03", RARE_OUTCOME, 150, "P(Y=T)"),
    Setting("32 rows, all 0.03", RARE_OUTCOME, 5000, "P(Y=T)"),
    Setting("32 rows, all 0.5", EVEN_OUTCOME, 150, "P(Y=T)"),
    Setting("32 rows that differ", ROWS_DIFFER, 150, "P(Y=T | do(A=T))"),
    Setting("32 rows that differ", ROWS_DIFFER, 40, "P(A=T | Y=T)"),
    Setting("50 coins", FIFTY_COINS, 20, "P(A[1..50]=T)"),
    Setting("30 features, rare class", NAIVE_BAYES, 100, "P(Y=T | R[1..30]=T)"),
    Setting("chain, 30% gaps", CHAIN, 60, "P(A=T | C=T)", 0.3),
    Setting("chain, 30% gaps", CHAIN, 2000, "P(A=T | C=T)", 0.3),
    Setting("screening, 20% gaps", SCREENING, 300, "P(S=T | D=F)", 0.2),
    Setting("front door", FRONT_DOOR, 1000, "P(Y=T | do(X=T))", options={"hidden": "U"}),
    Setting("hidden confounder", CONFOUNDED, 1000, "P(Y=T | do(X=T))", options={"hidden": "U"}),
]


def data_set(setting: Setting, seed: int) -> pd.DataFrame:
    frame = setting.truth.sample(setting.rows, seed=seed)
    frame = frame.mask(np.random.default_rng([seed, 1]).random(frame.shape) < setting.gaps)
    return frame.drop(columns=setting.options.get("hidden", []))


def true_cells(truth: pgm.Model, cells: pd.DataFrame) -> list[float]:
    events = zip(cells["variable"], cells["state"], cells["given"], strict=True)
    return [truth.probability({name: state}, given or None) for name, state, given in events]


def summary(found: Sequence[Any], truth: Any, *, compare: bool) -> list[Any]:
    """Return the mean and the worst coverage, the mean width, and the widest ratio of widths.

    The normal interval is ± 1.96 standard errors, which are the root of the mean variance.
    """
    low, high, variance = (
        np.array([np.ravel(getattr(one, part)) for one in found])
        for part in ("low", "high", "variance")
    )
    truth, width = np.ravel(truth), (high - low).mean(axis=0)
    coverage, variance = ((low <= truth) & (truth <= high)).mean(axis=0), variance.mean(axis=0)
    plentiful = truth * (1 - truth) * np.minimum(truth, 1 - truth) >= PLENTY_OF_CASES * variance
    plentiful &= compare & (variance > 0)
    ratios = width[plentiful] / (2 * 1.96 * variance[plentiful] ** 0.5)
    return [coverage.mean(), coverage.min(), width.mean(), max(ratios, default=np.nan)]


def measure(setting: Setting, seeds: range) -> tuple[list[Any], list[Any]]:
    """Return the summaries for the cells and for the query. Hidden cells have no true order."""
    truth, cells, answers = setting.truth, [], []
    options = {"replicates": REPLICATES, **setting.options}
    for seed in seeds:
        frame = data_set(setting, seed)
        answers.append(biasvar.query(truth, frame, setting.query, seed=seed, **options))
        if "hidden" not in options:
            found = biasvar.parameters(truth, frame, seed=seed, **options)
            cells.append(found.sort_values(["variable", "given", "state"]))
    answer = truth.ask(setting.query)
    compare = setting.rows >= PLENTY_OF_ROWS and truth is not CONFOUNDED
    return (
        summary(cells, true_cells(truth, cells[0]), compare=compare) if cells else [np.nan] * 4,
        summary(answers, getattr(answer, "values", answer), compare=compare),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SETTING", help="part of a setting's name")
    parser.add_argument("--sets", type=int, default=400, help="half as many where EM is needed")
    parser.add_argument("--seed", type=int, default=0, help="of the first data set")
    arguments = parser.parse_args()
    print("| Setting | Rows | Cells: mean | worst | width | ratio ", end="")
    print("| Query | worst | width | ratio |\n|---|---:|---:|---:|---:|---:|---|---:|---:|---:|")
    worst, ratios = [], []
    for setting in SETTINGS:
        if not any(name in setting.name for name in arguments.names or [""]):
            continue
        sets = arguments.sets // (2 if setting.gaps or "hidden" in setting.options else 1)
        cells, answer = measure(setting, range(arguments.seed, arguments.seed + sets))
        worst, ratios = [*worst, cells[1], answer[1]], [*ratios, cells[3], answer[3]]
        forms = (".1%", ".1%", ".3f", ".2f")
        texts = [
            "" if np.isnan(number) else format(number, form)
            for number, form in zip([*cells, *answer], forms * 2, strict=True)
        ]
        texts[4] = "`" + setting.query.replace("|", "\\|") + "`"
        print(f"| {setting.name} | {setting.rows:,} | {' | '.join(texts)} |", flush=True)
    least, widest = np.nanmin(worst), np.fmax.reduce(ratios)
    print(f"\nThe worst coverage: {least:.1%}. The widest ratio: {widest:.2f}.")
    raise SystemExit(int(least < LEAST_COVERAGE or widest > WIDEST_RATIO))


if __name__ == "__main__":
    warnings.simplefilter("ignore", pgm.InputWarning)  # of rows with no data, and of the confounder
    main()
