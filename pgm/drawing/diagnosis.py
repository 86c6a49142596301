"""Plots for a diagnosis: a tornado, a sweep of a parameter, and bars of gains or of weights."""

import math
import os
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from pgm.drawing.plots import plot
from pgm.drawing.scenes import cards
from pgm.drawing.scenes.themes import SMALL, Theme
from pgm.language.names import quote
from pgm.results.diagnosis.gains import Gains, headings_of
from pgm.results.diagnosis.reasons import Reasons
from pgm.results.diagnosis.sensitivities import Sweep, Swing
from pgm.text.errors import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_BARS = 12
"""The most bars that fit on a slide."""


class Page(NamedTuple):
    """Where a plot goes, and how it looks."""

    path: str | os.PathLike[str]
    theme: str = "light"
    title: str | None = None


@contextmanager
def _axes(page: Page, title: str, subtitle: str) -> Iterator[tuple["Axes", Theme]]:
    with plot(page.path, page.theme) as (figure, colours):
        figure.suptitle(wrapped(page.title or title, 76), x=0.01, ha="left", ma="left")
        axes = figure.subplots()
        # A long label runs leftwards, under the names of the bars.
        axes.set_xlabel(cards.brief(printable(subtitle), 100), loc="right")
        yield axes, colours


def wrapped(text: str, width: int) -> str:
    """Return some text on at most two lines."""
    return textwrap.fill(printable(text), width, max_lines=2, placeholder=" …")


def _first_of(count: int) -> str:
    """Return the words to add to a label, if there are more bars than fit."""
    return f"; the first {MAX_BARS} of {count:,}" if count > MAX_BARS else ""


def _name_bars(axes: "Axes", names: Sequence[str]) -> None:
    """Put the names down the side, from the top. A few bars do not grow to fill the page."""
    axes.set_yticks(range(len(names)), [wrapped(name, 52) for name in names])
    axes.set_ylim(max(len(names), 3) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.use_sticky_edges = False
    axes.margins(x=0.12)


def _label(axes: "Axes", text: str, x: float, y: float, *, is_right: bool) -> None:
    offset, side = (4, "left") if is_right else (-4, "right")
    axes.annotate(
        text, (x, y), (offset, 0), textcoords="offset points", ha=side, va="center", size=SMALL
    )


def plot_tornado(
    page: Page, query: str, value: float, swings: Sequence[Swing], share: float
) -> None:
    """Draw how far the answer moves as each number does, with the longest bar on top."""
    subtitle = f"the answer, as each number moves by {share:.0%} of its distance from 0 or 1"
    with _axes(page, f"What {query} rests on", subtitle) as (axes, colours):
        for at, (_, low, high, at_low, at_high) in enumerate(swings):
            for number, answer, colour, meaning in (
                (low, at_low, colours.faint, "number lowered"),
                (high, at_high, colours.accent, "number raised"),
            ):
                axes.barh(
                    at, answer - value, 0.62, value, color=colour, label=None if at else meaning
                )
                _label(axes, f"{number:.4g}", answer, at, is_right=answer > value)
        axes.axvline(value, color=colours.ink, linewidth=1.2)
        _name_bars(axes, [swing.name for swing in swings])
        if swings:
            axes.figure.legend(loc="outside lower right", ncols=2)
        else:
            axes.set_xlim(0, 1)
            axes.set_title("No number moves the answer within that spread.", size=SMALL)


def plot_sweep(page: Page, sweep: Sweep) -> None:
    """Draw the answer against a parameter, with a mark at the model's own value."""
    values, answers = (column.astype(float) for _, column in sweep.frame.items())
    with _axes(page, f"{sweep.query} as {sweep.parameter} varies", sweep.parameter) as (
        axes,
        colours,
    ):
        axes.plot(values, answers, color=colours.accent, linewidth=2.5, marker="o", markersize=4)
        axes.grid(axis="y")
        if values.min() <= sweep.current <= values.max():
            point = float(sweep.current), float(sweep.value)
            meaning = f"in the model: {sweep.parameter} = {point[0]:.4g} gives {point[1]:.4g}"
            axes.plot(*point, "D", color=colours.active, markersize=9, label=printable(meaning))
        if sweep.target is not None:
            places = ", ".join(f"{crossing:.4g}" for crossing in sweep.crossings)
            meaning = f"the target, {float(sweep.target):.4g}" + (
                f", at {places}" if places else ""
            )
            axes.axhline(
                float(sweep.target), color=colours.secondary, linestyle="--", label=meaning
            )
        if axes.get_legend_handles_labels()[0]:
            axes.legend()


def plot_gains(page: Page, gains: Gains) -> None:
    """Draw a bar for each of the variables that are most worth knowing."""
    names = list(gains)[:MAX_BARS]
    title, unit = headings_of(gains)
    with _axes(page, title, unit + _first_of(len(gains))) as (axes, colours):
        for at, gain in enumerate(float(gains[name]) for name in names):
            axes.barh(at, gain, 0.62, color=colours.accent)
            _label(axes, f"{gain:.3g}", gain, at, is_right=True)
        _name_bars(axes, list(map(quote, names)))
        axes.set_xlim(left=0)


def plot_weights(page: Page, reasons: Reasons) -> None:
    """Draw each finding's weight of evidence. An infinite one is longer than all the others."""
    findings = reasons.findings[:MAX_BARS]
    longest = (
        1.25 * max((abs(f.weight) for f in findings if math.isfinite(f.weight)), default=1) or 1
    )
    title = f"Why {cards.brief(reasons.query, 120)} is {cards.share(float(reasons.value))}"
    unit = f"weight of evidence in bits: against, or for{_first_of(len(reasons.findings))}"
    with _axes(page, title, unit) as (axes, colours):
        for at, (_, _, weight) in enumerate(findings):
            length = max(-longest, min(weight, longest))
            axes.barh(at, length, 0.62, color=colours.accent if weight > 0 else colours.active)
            text = "infinite" if math.isinf(weight) else f"{weight:+.2f}" if weight else "0"
            _label(axes, text, length, at, is_right=weight >= 0)
        axes.axvline(0, color=colours.ink, linewidth=1.2)
        _name_bars(axes, [each.finding for each in findings])
