"""Pictures of intervals, of a query's replicates, and of the trade-off."""

from pathlib import Path

import numpy as np
import pandas as pd

from pgm.plugins import plot, printable
from pgm.plugins.biasvar.resampling import Spread

MAX_INTERVALS = 14
"""The most intervals that one picture shows."""


def intervals(
    rows: pd.DataFrame, level: float, path: Path, theme: str, title: str = "Estimates"
) -> None:
    """Draw the first rows' estimates with their intervals.

    `rows` is indexed by label, and has the columns `estimate`, `low` and `high`.
    """
    shown = rows.head(MAX_INTERVALS)
    places = np.arange(len(shown))
    with plot(path, theme) as (figure, colours):
        axes = figure.subplots()
        axes.hlines(places, shown["low"], shown["high"], color=colours.accent, linewidth=3)
        axes.plot(
            shown["estimate"], places, "o", color=colours.ink, clip_on=False, label="estimate"
        )
        if "truth" in shown:
            axes.plot(
                shown["truth"], places, "x", color=colours.active, clip_on=False, label="truth"
            )
            figure.legend(loc="outside lower right", ncols=2)
        axes.set_yticks(places, [_short(label) for label in shown.index])
        axes.set(xlim=(0, 1), ylim=(len(shown) - 0.5, -0.5), xlabel="probability", axisbelow=True)
        axes.grid(axis="x")
        if "n" in shown:
            sizes = axes.secondary_yaxis("right")
            sizes.set_yticks(places, [f"n = {n:,.0f}" for n in shown["n"]])
            sizes.tick_params(length=0, pad=10)
            sizes.spines["right"].set_visible(False)
        some = f": the first {len(shown)} of {len(rows):,}" if len(rows) > len(shown) else ""
        figure.suptitle(
            f"{_short(title)} with {100 * level:.10g}% intervals{some}", x=0.01, ha="left"
        )


def distribution(spread: Spread, title: str, level: float, path: Path, theme: str) -> None:
    """Draw a histogram of one number's replicates, with its estimate and its interval."""
    values = spread.replicates[~np.isnan(spread.replicates)]
    with plot(path, theme) as (figure, colours):
        axes = figure.subplots()
        band = f"{100 * level:.10g}% interval"
        axes.axvspan(spread.low, spread.high, color=colours.accent_tint, label=band)
        axes.hist(values, 30, color=colours.accent, edgecolor=colours.page)
        axes.axvline(spread.estimate, color=colours.ink, label=f"estimate {spread.estimate:.4g}")
        if spread.truth is not None:
            axes.axvline(spread.truth, color=colours.active, linestyle="--", label="truth")
        axes.set(xlabel="the answer in a replicate", ylabel="replicates")
        figure.legend(loc="outside lower right", ncols=3)
        figure.suptitle(_short(title), x=0.01, ha="left")


def parts(
    table: pd.DataFrame, target: str, path: Path, theme: str, *, has_noise_in_bias: bool = False
) -> None:
    """Draw a panel for each part of the error, as they differ too much to share a scale."""
    varied = str(table.index.name)
    places = np.arange(len(table))
    labels = [value if isinstance(value, str) else f"{value:g}" for value in table.index]
    # Ensembles have no order, so no line joins their points.
    style, real_style = ("o", "x") if varied == "ensemble" else ("o-", "x--")
    with plot(path, theme) as (figure, colours):
        panels = figure.subplots(1, 3)
        first = "bias_and_noise" if has_noise_in_bias else "squared_bias"
        for axes, part in zip(panels, (first, "variance", "error"), strict=True):
            axes.plot(places, table[part], style, color=colours.accent, label="out of bag")
            if (real := f"real_{part}") in table:
                axes.plot(places, table[real], real_style, color=colours.active, label="real")
            axes.set_xticks(places, labels, rotation=45 if len(labels) > 5 else 0)
            axes.set(title=part.replace("_", " "), axisbelow=True, xlim=(-0.5, len(table) - 0.5))
            axes.set_xlabel({"size": "rows of training data", "ensemble": ""}.get(varied, varied))
            axes.grid(axis="y")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower right", ncols=2)
        figure.suptitle(f"Predicting {_short(target)}, under squared loss", x=0.01, ha="left")


def _short(text: str) -> str:
    """Return the text cut to 64 characters, and safe to print."""
    return printable(text if len(text) <= 64 else f"{text[:63]}…")
