"""A classroom query as a whole process, beside importing NumPy and Lark."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

COMMANDS = {
    "import numpy, lark": [sys.executable, "-c", "import numpy, lark"],
    "pgm ask": [Path(sys.executable).with_name("pgm"), "ask", "rusty_robot", "P(Rains | Wet=F)"],
}


def main():
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the first run, not counted, caches bytecode
    times = {name: [] for name in COMMANDS}
    for _ in range(21):
        for name, command in COMMANDS.items():
            start = time.perf_counter()
            output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            times[name].append(time.perf_counter() - start)
    assert "0.6574" in output
    base, ours = (statistics.median(runs[1:]) for runs in times.values())
    print(f"{1e3 * ours:.0f} ms beside {1e3 * base:.0f} ms: {ours / base:.2f} times as long")


if __name__ == "__main__":
    main()
