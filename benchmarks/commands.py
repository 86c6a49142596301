"""`pgm marginals` as a whole process, beside a pyAgrum script that loads, infers and prints."""

import ast
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import CORPUS, print_head, print_mean, print_row

NETWORKS = ("alarm", "hepar2", "andes", "pathfinder", "pigs", "munin2")
RUNS = 9
TOLERANCE = 1e-5  # pyAgrum's reader rounds the tables to float32

PEER = """
import sys, pyagrum
network = pyagrum.loadBN(sys.argv[1])
engine = pyagrum.LazyPropagation(network)
engine.makeInference()
for node in network.nodes():
    variable = network.variable(node)
    print(variable.name(), dict(zip(variable.labels(), engine.posterior(node).tolist())))
"""

# Each program chooses its tier and caches its bytecode, as it would for a user.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PGM_TIER", "PYTHONDONTWRITEBYTECODE")
}


def run(command):
    """The seconds that a process takes, and what it prints."""
    start = time.perf_counter()
    output = subprocess.check_output(command, env=ENVIRONMENT)
    return time.perf_counter() - start, output.decode()


def largest_difference(ours, peer):
    """How far apart the two commands' answers are."""
    marginals = json.loads(run([*ours, "--json"])[1])["marginals"]
    lines = (line.split(" ", 1) for line in run(peer)[1].splitlines())
    expected = {name: ast.literal_eval(posterior) for name, posterior in lines}
    assert marginals.keys() == expected.keys()
    return max(
        abs(p - expected[name][state]) for name in marginals for state, p in marginals[name].items()
    )


def main():
    ratios = []
    print_head("Network", "pgm, ms", "pyAgrum, ms", "ratio", "largest difference")
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or NETWORKS:
            path = Path(folder, f"{name}.bif")
            path.write_bytes(gzip.decompress((CORPUS / "networks" / f"{name}.bif.gz").read_bytes()))
            ours = [Path(sys.executable).with_name("pgm"), "marginals", path]
            peer = [sys.executable, "-c", PEER, path]
            difference = largest_difference(ours, peer)  # These runs also fill the caches.
            assert difference < TOLERANCE, name
            # They take turns, so that a busy moment cannot fall on one alone.
            turns = [(run(ours)[0], run(peer)[0]) for _ in range(RUNS)]
            our_time, peer_time = map(min, zip(*turns, strict=True))
            ratios.append(peer_time / our_time)
            times = (f"{1e3 * seconds:.0f}" for seconds in (our_time, peer_time))
            print_row(name, *times, f"{ratios[-1]:.2f}", f"{difference:.0e}")
    print_mean(ratios)


if __name__ == "__main__":
    main()
