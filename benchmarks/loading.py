"""Loading the corpus's BIF files beside pyAgrum; and ten times the file, in every format."""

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


def by_hand(form, model):
    """The formats that pgm reads but does not write."""
    opening, node, closing = {
        "dne": (
            "bnet n {",
            "node {0} {{ states = (low, mid, high); parents = ({1}); probs = ({2}); }};",
            "};",
        ),
        "xdsl": (
            "<smile><nodes>",
            '<cpt id="{0}">'
            + "".join(f'<state id="{s}"/>' for s in STATES)
            + "<parents>{1}</parents><probabilities>{2}</probabilities></cpt>",
            "</nodes></smile>",
        ),
        "xml": (
            "<BIF><NETWORK>",
            "<VARIABLE><NAME>{0}</NAME>"
            + "".join(f"<OUTCOME>{s}</OUTCOME>" for s in STATES)
            + "</VARIABLE><DEFINITION><FOR>{0}</FOR>{3}<TABLE>{2}</TABLE></DEFINITION>",
            "</NETWORK></BIF>",
        ),
    }[form]
    lines = []
    for name in model.variables:
        parent, numbers = "".join(model.parents(name)), model.table(name).values.flat
        given = parent and f"<GIVEN>{parent}</GIVEN>"
        lines.append(node.format(name, parent, " ".join(map(str, numbers)), given))
    return "\n".join([opening, *lines, closing])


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
            if form in ("dne", "xdsl", "xml"):
                path.write_text(by_hand(form, model))
            else:
                pgm.save(model, path)
            times.append(seconds(pgm.load, path))
        print_row(form, *(f"{time:.3f}" for time in times), f"{times[1] / times[0]:.1f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", pgm.InputWarning)
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
