"""Draw speed.png from the tables in docs/performance.md."""

import re
import statistics
from pathlib import Path

import numpy as np

from pgm.plugins import plot

HERE = Path(__file__).parent
JOBS = {
    "Whole commands": "A whole command\na pyAgrum script",
    "All marginals on a fresh model": "All marginals, fresh model\npyAgrum",
    "All marginals for new values": "All marginals, new values\npyAgrum",
    "Through prepare": "The same, through prepare\npyAgrum",
    "Beside a compiled circuit": "The same, through prepare\ncompiled-knowledge",
    "One posterior": "One posterior, fresh model\npyAgrum or pgmpy",
    "log Z": "log Z\ncotengra or opt_einsum",
}


def ratios(section: str) -> list[float]:
    """The ratios in its table, taken from the times, which have more digits."""
    head, _, *rows = (line.split("|") for line in re.findall(r"^\|.*", section, re.MULTILINE))
    ours = [at for at, name in enumerate(head) if "pgm" in name]
    theirs = [at - 1 for at, name in enumerate(head) if "ratio" in name]
    return [
        float(row[peer].replace(",", "")) / float(row[mine].replace(",", ""))
        for row in rows
        for mine, peer in zip(ours, theirs, strict=True)
        if row[peer + 1].strip()
    ]


def main() -> None:
    page = (HERE.parent / "performance.md").read_text("utf-8")
    sections = dict(part.split("\n", 1) for part in page.split("\n## "))
    with plot(HERE / "speed.png") as (figure, colours):
        axes = figure.subplots()
        for level, title in enumerate(JOBS):
            found = ratios(sections[title])
            heights = level + np.linspace(-0.15, 0.15, len(found))
            axes.scatter(found, heights, color=colours.accent, alpha=0.6, linewidth=0)
            mean = statistics.geometric_mean(found)
            axes.vlines(mean, level - 0.24, level + 0.24, color=colours.active, linewidth=3)
            axes.text(mean, level - 0.27, f"{mean:.1f}", ha="center", va="bottom")
        axes.axvline(1, color=colours.edge, linewidth=1, linestyle=":")
        axes.set(xscale="log", ylim=(len(JOBS) - 0.6, -0.7), xlabel="peer's time / pgm's time")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_yticks(range(len(JOBS)), list(JOBS.values()))
        figure.suptitle("How many times faster pgm is: each case, and the geometric mean")


if __name__ == "__main__":
    main()
