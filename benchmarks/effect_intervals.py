"""How often an effect's 95% interval holds the truth, and how often a true graph is rejected.

    python benchmarks/effect_intervals.py [--sets N] [--seed S]

Each setting has a true network. Data sets are drawn from it, without its latent variables. Where
the effect has only bounds, the interval must hold both of those that endless data would give.
"""

import argparse
import warnings

import numpy as np
from intervals import CONFOUNDED, FRONT_DOOR, LEAST_COVERAGE, NAIVE_BAYES, network

import pgm
from pgm.plugins import biasvar

EFFECT = "P(Y=T | do(X=T))"
DIFFERENCE = "P(Y=T | do(X=T)) - P(Y=T | do(X=F))"
MOST_FALSE_ALARMS = 0.08

BACK_DOOR = network(
    Z=("", lambda: 0.5),
    X=("Z", lambda z: 0.25 + 0.5 * z),
    Y=("XZ", lambda x, z: 0.65 + 0.05 * x + 0.2 * z),
)
RARELY_TREATED = network(
    Z=("", lambda: 0.5),
    X=("Z", lambda z: 0.5 if z else 0.02),
    Y=("XZ", lambda x, z: 0.1 + 0.2 * x + 0.5 * z),
)
RARE_OUTCOME = network(
    Z=("", lambda: 0.3), X=("Z", lambda z: 0.3 + 0.4 * z), Y=("XZ", lambda x, z: 0.005 + 0.01 * z)
)
MANY_STRATA = network(
    **dict.fromkeys("ABCD", ("", lambda: 0.5)),
    X=("ABCD", lambda *causes: 0.2 + 0.15 * sum(causes)),
    Y=("XABCD", lambda x, *causes: 0.1 + 0.2 * x + 0.15 * sum(causes)),
)
HUNDRED_STRATA = pgm.parse("""
    var A, B in {1..10}
    P(A) = uniform  P(B) = uniform
    P(X | A, B) = else: 0.25
    P(Y | X, A, B) = else: 0.5
""")
NAPKIN = network(
    U=("", lambda: 0.5),
    V=("", lambda: 0.4),
    W=("UV", lambda u, v: 0.15 + 0.35 * u + 0.35 * v),
    Z=("W", lambda w: 0.25 + 0.5 * w),
    X=("ZU", lambda z, u: 0.15 + 0.35 * z + 0.35 * u),
    Y=("XV", lambda x, v: 0.1 + 0.3 * x + 0.5 * v),
).update("latent U, V")
INSTRUMENT = network(
    U=("", lambda: 0.5),
    Z=("", lambda: 0.5),
    X=("ZU", lambda z, u: 0.05 + 0.7 * z + 0.2 * u),
    Y=("XU", lambda x, u: 0.1 + 0.3 * x + 0.5 * u),
).update("latent U")

EFFECTS = [
    ("back door", BACK_DOOR, 40, EFFECT),
    ("back door", BACK_DOOR, 700, EFFECT),
    ("back door", BACK_DOOR, 40, DIFFERENCE),
    ("back door", BACK_DOOR, 700, DIFFERENCE),
    ("a stratum is rarely treated", RARELY_TREATED, 300, EFFECT),
    ("a rare outcome", RARE_OUTCOME, 500, DIFFERENCE),
    ("16 strata", MANY_STRATA, 150, EFFECT),
    ("16 strata", MANY_STRATA, 400, DIFFERENCE),
    ("16 strata", MANY_STRATA, 5000, DIFFERENCE),
    ("100 strata", HUNDRED_STRATA, 2000, DIFFERENCE),
    ("front door", FRONT_DOOR.update("latent U"), 100, EFFECT),
    ("front door", FRONT_DOOR.update("latent U"), 2000, DIFFERENCE),
    ("napkin", NAPKIN, 1000, EFFECT),
    ("Manski's bounds", CONFOUNDED.update("latent U"), 200, EFFECT),
    ("an instrument's bounds", INSTRUMENT, 200, DIFFERENCE),
    ("an instrument's bounds", INSTRUMENT, 5000, DIFFERENCE),
]
GRAPHS = [
    ("rusty_robot", pgm.load("rusty_robot"), (30, 300, 10_000)),
    ("student", pgm.load("student"), (100, 1000, 20_000)),
    ("16 strata", MANY_STRATA, (50, 1000)),
    ("30 features, rare class", NAIVE_BAYES, (100,)),
]


def observed(truth):
    return [name for name in truth.variables if name not in truth.latent]


def measure(truth, rows, query, seeds):
    """Return the coverage, the mean width, and the share of data sets that gave a value."""
    endless = truth.query(*observed(truth)).to_pandas().reset_index(name="n")
    low, high = pgm.effect(truth, endless, query, counts="n").bounds
    found = [
        biasvar.effect(truth, truth.sample(rows, seed=seed), query, replicates=50, seed=seed)
        for seed in seeds
    ]
    return (
        np.mean([each.low <= low + 1e-12 and high - 1e-12 <= each.high for each in found]),
        np.mean([each.high - each.low for each in found]),
        np.mean([each.value is not None for each in found]),
    )


def false_alarms(truth, rows, seeds):
    """Return the share of data sets from a graph that reject something which it implies."""
    return np.mean([bool(pgm.falsify(truth, truth.sample(rows, seed=s)).rejected) for s in seeds])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0, help="of the first data set")
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.sets)
    coverages, alarms = [], []
    print("| Setting | Rows | Query | Coverage | Width | With a value |")
    print("|---|---:|---|---:|---:|---:|")
    for name, truth, rows, query in EFFECTS:
        coverage, width, valued = measure(truth, rows, query, seeds)
        coverages.append(coverage)
        kind = "effect" if query == EFFECT else "difference"
        cells = f"{rows:,} | {kind} | {coverage:.1%} | {width:.3f} | {valued:.0%}"
        print(f"| {name} | {cells} |", flush=True)
    print("\n| True graph | Rows | Rejected at 5% |\n|---|---:|---:|")
    for name, truth, sizes in GRAPHS:
        for rows in sizes:
            alarms.append(false_alarms(truth, rows, seeds))
            print(f"| {name} | {rows:,} | {alarms[-1]:.1%} |", flush=True)
    raise SystemExit(int(min(coverages) < LEAST_COVERAGE or max(alarms) > MOST_FALSE_ALARMS))


if __name__ == "__main__":
    warnings.simplefilter("ignore", pgm.InputWarning)
    main()
