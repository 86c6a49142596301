"""Plots for teaching sampling: how estimates settle, and what Gibbs chains do."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pgm.drawing.diagnosis import Page, wrapped
from pgm.drawing.plots import plot
from pgm.drawing.scenes.themes import Theme
from pgm.inference.answer import Question
from pgm.inference.approximations.methods import Method
from pgm.inference.approximations.running import Record, exact_if_quick
from pgm.inference.engine import Engine
from pgm.results.display import show_number
from pgm.results.estimates import METHOD_NAMES, Estimate
from pgm.text.errors import Error

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS = 600  # in the strip of one chain
_SETTLING = 0.25  # The bands of this first share of a curve may run off the page.


def estimated_and_drawn(
    engine: Engine,
    question: Question,
    methods: Sequence[Method],
    running: Page | None,
    traces: Page | None,
) -> tuple[Estimate, ...]:
    """Estimate one probability by each method, and draw the pictures that have a page."""
    names = [method.name for method in methods]
    if running and names == ["bp"]:
        raise Error("this plot follows the draws of a sampler. Add rejection, likelihood or gibbs.")
    if traces and "gibbs" not in names:
        raise Error("traces are those of Gibbs chains. Add the method gibbs.")
    if running and traces and Path(running.path).resolve() == Path(traces.path).resolve():
        raise Error("the plot and the traces each need a file of their own.")
    records = {name: Record() for name in names if running or (traces and name == "gibbs")}
    estimates = tuple(each.answer(engine, question, records.get(each.name)) for each in methods)
    query, exact = str(question.title), exact_if_quick(engine, question) if records else None
    if running:
        _plot_estimates(running, query, estimates, records, exact)
    if traces:
        _plot_traces(traces, query, estimates[names.index("gibbs")], records["gibbs"], exact)
    return estimates


def _plot_estimates(
    page: Page,
    query: str,
    estimates: Sequence[Estimate],
    records: Mapping[str, Record],
    exact: float | None,
) -> None:
    """Draw each sampler's running estimate in its 95% band, against the exact value."""
    with plot(page.path, page.theme) as (figure, colours):
        figure.suptitle(wrapped(page.title or f"Estimates of {query}", 76), x=0.01, ha="left")
        axes = figure.subplots()
        looks = {
            "rejection": (colours.secondary, "dashdot"),
            "likelihood": (colours.accent, (0, (9, 1.5))),
            "gibbs": (colours.active, "dashed"),
        }
        shown = [] if exact is None else [exact]
        for estimate in estimates:
            label = _label(estimate)
            if estimate.method == "bp":
                axes.axhline(estimate.value, color=colours.ink, ls="dotted", lw=2.5, label=label)
                shown.append(estimate.value)
                continue
            record, (colour, dashes) = records[estimate.method], looks[estimate.method]
            curve = record.curve_of_chains() if estimate.method == "gibbs" else record.curve()
            axes.fill_between(curve.draws, curve.low, curve.high, color=colour, alpha=0.14, lw=0)
            for edge in (curve.low, curve.high):  # In print, only these tell the bands apart.
                axes.plot(curve.draws, edge, color=colour, ls=dashes, lw=0.6)
            axes.plot(curve.draws, curve.value, color=colour, ls=dashes, lw=2, label=label)
            settled = int(_SETTLING * len(curve.draws))
            shown += [*curve.low[settled:], *curve.high[settled:]]
        _mark_exact(axes, exact, colours)
        low, high = float(np.nanmin(shown)), float(np.nanmax(shown))
        margin = 0.05 * (high - low or 1)
        axes.set(xscale="log", ylim=(low - margin, high + margin), ylabel="estimate")
        axes.margins(x=0)
        without = "; the exact value is out of reach" if exact is None else ""
        axes.set_xlabel(f"draws so far, with each estimate's 95% band{without}", loc="right")
        figure.legend(loc="outside lower left", ncols=2, handlelength=3.5)


def _label(estimate: Estimate) -> str:
    doubt = ", not converged" if estimate.converged is False else ""
    return f"{METHOD_NAMES[estimate.method]}: {show_number(estimate.value)}{doubt}"


def _mark_exact(axes: "Axes", exact: float | None, colours: Theme) -> None:
    if exact is not None:
        axes.axhline(exact, color=colours.ink, lw=1.2, label=f"exact: {show_number(exact)}")


def _plot_traces(
    page: Page, query: str, estimate: Estimate, record: Record, exact: float | None
) -> None:
    """Draw when the event holds in each Gibbs chain, and under that each chain's running share."""
    from matplotlib.colors import LinearSegmentedColormap

    chains = record.chains()
    count, length = chains.shape
    with plot(page.path, page.theme) as (figure, colours):
        figure.suptitle(wrapped(page.title or f"Gibbs chains for {query}", 76), x=0.01, ha="left")
        strips, shares = figure.subplots(2, sharex=True)
        starts = np.unique(np.linspace(0, length, _MOST_COLUMNS, endpoint=False).astype(int))
        ends = np.append(starts, length)
        means = np.add.reduceat(chains.astype(float), starts, axis=1) / np.diff(ends)
        shades = LinearSegmentedColormap.from_list("holds", [colours.track, colours.accent])
        for chain, row in enumerate(means, 1):
            extent = (0, length, chain + 0.38, chain - 0.38)
            strips.imshow(
                row[None], shades, aspect="auto", extent=extent, vmin=0, vmax=1,
                interpolation="nearest",
            )  # fmt: skip
        strips.set(ylim=(count + 0.6, 0.4), yticks=range(1, count + 1), ylabel="chain")
        strips.set_title("Coloured where the event holds")
        strips.tick_params(length=0)
        strips.spines[["left", "bottom"]].set_visible(False)

        running = chains.cumsum(axis=1)[:, ends[1:] - 1] / ends[1:]
        shares.plot(ends[1:], running.T, color=colours.accent, lw=1.2, alpha=0.7)
        _mark_exact(shares, exact, colours)
        verdict = "the chains agree" if estimate.converged else "not converged"
        shares.set_title(f"Each chain's share so far. R-hat {estimate.r_hat:.3f}: {verdict}")
        shares.set(xlim=(0, length), ylim=(-0.03, 1.03))
        shares.set_xlabel("sweeps after the burn-in", loc="right")
        if exact is not None:
            shares.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
