"""`pgm mark` on a class of 200 sound files, beside one `pgm run` for each of them."""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PGM = Path(sys.executable).with_name("pgm")
FILES, RUNS = 200, 10
CHECKS = """
expect P(Rains=T | Wet=F) == 259/394
expect P(Metal, Outside) == [0.18, 0.72, 0.02, 0.08]
expect Rains ⊥ Outside == structural
expect free_parameters of info == 11
observe Wet=F
expect P(Outside=T | Rains=T) == 1/37
"""


def seconds(folder, *words):
    start = time.perf_counter()
    subprocess.run([PGM, *words], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    model = subprocess.check_output([PGM, "examples", "rusty_robot"])
    with tempfile.TemporaryDirectory() as folder:
        for number in range(FILES):
            Path(folder, f"{number}.bn").write_bytes(model)
        Path(folder, "key.pgm").write_text(f"load 0.bn{CHECKS}", "utf-8")
        one_by_one = FILES * min(seconds(folder, "run", "key.pgm") for _ in range(RUNS))
        for jobs in ("1", "2"):
            words = ["mark", "key.pgm", "*.bn", "-o", "marks.csv", "--jobs", jobs]
            ours = min(seconds(folder, *words) for _ in range(3))
            with Path(folder, "marks.csv").open(encoding="utf-8") as file:
                assert [row["passed"] for row in csv.DictReader(file)] == ["5"] * FILES
            ratio = f"{one_by_one / ours:.0f} times as fast"
            print(f"--jobs {jobs}: {ours:.1f} s beside {one_by_one:.0f} s: {ratio}")


if __name__ == "__main__":
    main()
