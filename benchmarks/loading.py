"""Loading: BIF files beside pyAgrum, ten times the file in every format, and Ising grids."""

import functools
import gzip
import tempfile
import warnings
from itertools import pairwise
from pathlib import Path

import pyagrum
from common import CORPUS, best_time, print_head, print_row

import pgm

STATES = ("low", "mid", "high")
ROW = [0.25, 0.125, 0.625]


def chain(length):
    names = [f"v{i}" for i in range(length)]
    tables = {name: [ROW] * 3 for name in names} | {"v0": ROW}
    return pgm.network(pairwise(names), dict.fromkeys(names, STATES), tables)


def as_dne(model):
    """pgm reads this format but does not write it."""
    lines = []
    for name in model.variables:
        parent, numbers = "".join(model.parents(name)), model.table(name).values.flat
        lines.append(
            f"node {name} {{ states = (low, mid, high); parents = ({parent}); "
            f"probs = ({' '.join(map(str, numbers))}); }};"
        )
    return "\n".join(["bnet n {", *lines, "};"])


def seconds(load, path):
    return best_time(load, functools.partial(str, path))[0]


def main(folder):
    mine = theirs = count = 0
    for packed in sorted((CORPUS / "networks").glob("*.bif.gz")):
        if packed.name != "child.bif.gz":  # pyAgrum cannot read its states
            (path := folder / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
            mine += seconds(pgm.load, path)
            theirs += seconds(pyagrum.loadBN, path)
            count += 1
    print(
        f"{count} networks: pgm {mine:.2f} s, pyAgrum {theirs:.2f} s, ratio {theirs / mine:.1f}\n"
    )
    print_head("Format", "1,000 variables, s", "10,000, s", "ratio")
    models = [chain(1000), chain(10_000)]
    for form in ("bn", "bif", "net", "uai", "cnf", "dne", "xdsl", "xml"):
        times, path = [], folder / f"chain.{form}"
        for model in models:
            if form == "dne":
                path.write_text(as_dne(model))
            else:
                pgm.save(model, path)
            times.append(seconds(pgm.load, path))
        print_row(form, *(f"{time:.3f}" for time in times), f"{times[1] / times[0]:.1f}")
    print()
    print_head("Ising grid", "factors", "s", "µs a factor")
    for n in (25, 50, 100, 200):
        time = seconds(functools.partial(pgm.load, let={"n": n}), "ising")
        factors = 2 * n * (n - 1)
        print_row(f"{n} × {n}", f"{factors:,}", f"{time:.2f}", f"{1e6 * time / factors:.0f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", pgm.InputWarning)
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
