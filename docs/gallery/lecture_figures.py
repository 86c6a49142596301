"""Redraw the figures of the bias and variance lecture: python lecture_figures.py [FOLDER]."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from pgm.plugins import biasvar, plot

NOISE = 0.2


class Line:
    """Any object with these two methods can be studied."""

    def fit(self, x: pd.DataFrame, y: pd.Series) -> None:
        self.coefficients = np.polyfit(x["x"], y, 1)

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        return np.polyval(self.coefficients, x["x"])


def f(x: np.ndarray) -> np.ndarray:
    return x + 2 * np.sin(1.5 * x)


def training_set(generator: np.random.Generator) -> pd.DataFrame:
    x = generator.uniform(0, 10, 20)
    return pd.DataFrame({"x": x, "y": f(x) + generator.normal(0, NOISE, 20)})


def fits(count: int, x: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """The predictions at x of lines fitted to that many training sets."""
    line, found = Line(), []
    for _ in range(count):
        rows = training_set(generator)
        line.fit(rows, rows["y"])
        found.append(line.predict(pd.DataFrame({"x": x})))
    return np.array(found)


def best_scores(scores: int, generator: np.random.Generator) -> np.ndarray:
    return generator.normal(2, 1, (100_000, scores)).max(axis=1)


def main(folder: Path) -> None:
    generator = np.random.default_rng(1)
    x = np.linspace(0, 10, 201)
    lines = fits(50, x, generator)
    parts = biasvar.decompose(lines, f(x) + generator.normal(0, NOISE, len(x)), truth=f(x))
    with plot(folder / "fifty_fits.png") as (figure, colours):
        axes = figure.subplots()
        axes.plot(x, lines.T, color=colours.accent, alpha=0.25, linewidth=1)
        axes.plot(x, f(x), color=colours.active, linewidth=3)
        axes.set(xlabel="x", ylabel="y")
        figure.suptitle(
            f"50 fits: squared bias {parts.squared_bias:.2f}, variance {parts.variance:.2f}, "
            f"noise {parts.noise:.2f}"
        )

    with plot(folder / "predictions.png") as (figure, colours):
        for axes, at in zip(figure.subplots(1, 2, sharey=True), (40, 100), strict=True):
            bias, variance = parts.rows.loc[at, ["bias", "variance"]]
            axes.hist(lines[:, at], color=colours.accent, edgecolor=colours.page)
            axes.axvline(f(x[at]), color=colours.active, linewidth=3, label="truth")
            axes.set_title(f"At x = {x[at]:g}: bias {bias:.2f}, variance {variance:.2f}")
            axes.legend()

    values = generator.normal(1.5, 1, 100)
    spread = biasvar.bootstrap(np.mean, values, replicates=5000)
    with plot(folder / "bootstrap_mean.png") as (figure, colours):
        figure.subplots().hist(spread.replicates, 40, color=colours.accent, edgecolor=colours.page)
        figure.suptitle(
            f"The mean of 100 values: standard error {spread.standard_error:.3f} by bootstrap, "
            f"{values.std() / 10:.3f} by formula"
        )

    with plot(folder / "selection_bias.png") as (figure, colours):
        axes = figure.subplots()
        for scores, colour in ((1, colours.edge), (4, colours.accent), (30, colours.active)):
            best = best_scores(scores, generator)
            label = f"best of {scores}: mean {best.mean():.2f}"
            axes.hist(best, 80, density=True, histtype="step", color=colour, lw=2, label=label)
        axes.legend(loc="upper left")
        figure.suptitle("Every score has mean 2, but the best of them does not")

    rows = training_set(generator)
    print("Out of bag, from one training set:", biasvar.predictions(Line(), rows, "y"))
    print("Leaving one out:", biasvar.cross_validate(Line(), rows, "y", folds=None))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
