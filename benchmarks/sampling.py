"""100,000 forward samples as a DataFrame, beside pyAgrum and pgmpy."""

import gzip

import pyagrum
from common import (
    CORPUS,
    best_time,
    networks,
    print_head,
    print_mean,
    print_row,
    to_pyagrum,
    unplanned,
)
from pgmpy.readwrite import BIFReader
from pgmpy.sampling import BayesianModelSampling

import pgm

DRAWS = 100_000


def with_pyagrum(peer):
    generator = pyagrum.BNDatabaseGenerator(peer)
    generator.drawSamples(DRAWS)
    return generator.to_pandas()


def with_pgmpy(peer):
    return BayesianModelSampling(peer).forward_sample(DRAWS, show_progress=False)


def main():
    pgm.load("rusty_robot").sample(1)
    print_head("Network", "pgm", "pyAgrum", "ratio", "pgmpy", "ratio")
    ratios = []
    for name, model, answers in networks(only=["alarm", "hepar2", "andes", "pigs"]):
        text = gzip.decompress((CORPUS / "networks" / answers["network"]).read_bytes()).decode()
        peers = to_pyagrum(model), BIFReader(string=text).get_model()
        runs = [
            best_time(lambda m: m.sample(DRAWS), unplanned(model)),
            best_time(with_pyagrum, lambda peer=peers[0]: peer),
            best_time(with_pgmpy, lambda peer=peers[1]: peer),
        ]
        for _, frame in runs:
            for variable, expected in answers["cases"][0]["marginals"].items():
                assert all(
                    abs((frame[variable] == s).mean() - p) < 0.01 for s, p in expected.items()
                )
        mine, *theirs = (seconds for seconds, _ in runs)
        ratios.append(theirs[0] / mine)
        print_row(
            name, f"{mine:.3f}", *(x for t in theirs for x in (f"{t:.2f}", f"{t / mine:.0f}"))
        )
    print_mean(ratios)


if __name__ == "__main__":
    main()
