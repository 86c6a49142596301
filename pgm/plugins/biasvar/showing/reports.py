"""The plug-in's results as text and as JSON."""

import math
from dataclasses import asdict
from typing import Any

import pandas as pd

from pgm.plugins import Report, columns, plural, printable
from pgm.plugins.biasvar.decomposition import Decomposition
from pgm.plugins.biasvar.out_of_bag import flat_totals
from pgm.plugins.biasvar.resampling import Spread
from pgm.plugins.biasvar.validation import Comparison, Scores

MAX_ROWS = 40
"""The most rows of a table that a report's text shows."""

_DIRECTED = 0.75
"""The least direction at which a link is printed as an arc."""

_AGAINST_DATA = (
    "Bias is not squared, and is measured against the data's own frequencies.\n"
    "It keeps a little Monte Carlo error, which more --replicates reduce."
)
_HEADINGS = {
    "cramer_rao": "Cramér–Rao",
    "standard_error": "s.e.",
    "brier": "Brier",
    "rmse": "RMSE",
    "auc": "AUC",
}


def _number(value: Any) -> str:
    """Return the text for one cell of a table, which is a dash if the value is missing."""
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, int):
        return f"{value:,}"
    if value is None or math.isnan(value):
        return "-"
    value = round(value, 14) + 0.0  # Adding 0.0 turns -0.0 into 0.0.
    return f"{value:.4f}" if value == 0 or abs(value) >= 1e-3 else f"{value:.1e}"


def _json(record: dict[Any, Any]) -> dict[str, Any]:
    """Return the record with null for NaN and "inf" for infinity, since JSON has neither."""
    not_finite = {k: v for k, v in record.items() if isinstance(v, float) and not math.isfinite(v)}
    return record | {key: None if math.isnan(v) else str(v) for key, v in not_finite.items()}


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return list(map(_json, frame.to_dict("records")))


def _lines(frame: pd.DataFrame) -> list[str]:
    """Return the table as aligned lines, with a last one that counts any rows left out."""
    head = ["", *(_HEADINGS.get(name, name.replace("_", " ")) for name in frame.columns)]
    rows = [list(map(_number, row)) for row in frame.head(MAX_ROWS).itertuples()]
    lines = columns([head, *rows])
    if len(frame) > MAX_ROWS:
        lines.append(f"  … and {len(frame) - MAX_ROWS:,} more; -o FILE.csv has all")
    return lines


def labelled(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the cells indexed by P(state | row).

    Of two states only one is kept, since the other is its mirror image.
    """
    groups = cells.groupby(["variable", "given"], sort=False)["state"]
    last = cells.groupby("variable")["state"].transform("max")
    kept = cells[(groups.transform("size") != 2) | (cells["state"] == last)]
    names = zip(kept["variable"], kept["state"], kept["given"], strict=True)
    labels = [
        f"P({name}={state} | {given})" if given else f"P({name}={state})"
        for name, state, given in names
    ]
    return kept.drop(columns=["variable", "given", "state"]).set_axis(labels)


def _resampled(sequences: int | None, text: list[str], data: dict[str, Any]) -> Report:
    """Return the report, which ends with the number of sequences if the data were sequences."""
    if sequences is None:
        return Report("\n".join(text), data)
    note = f"Whole sequences were resampled, not single steps: {plural(sequences, 'sequence')}."
    return Report("\n".join([*text, note]), data | {"sequences": sequences})


def of_cells(cells: pd.DataFrame, level: float) -> Report:
    """Return the report of the table that `parameters` gives."""
    title = f"Learned cells with {100 * level:.10g}% intervals, least trustworthy first"
    text = [title, *_lines(labelled(cells)), _AGAINST_DATA]
    data = {"level": level, "cells": _records(cells)}
    return _resampled(cells.attrs.get("sequences"), text, data)


def spread_frame(spread: Spread, query: str) -> pd.DataFrame:
    """Return a query's spread as a table, with a row for each number in the answer."""
    names = ["estimate", "bias", "variance", "standard_error", "low", "high", "undefined"]
    if spread.truth is not None:
        names += ["truth", "real_bias", "real_variance"]
    fields = {name: getattr(spread, name) for name in names}
    if not isinstance(spread.estimate, pd.Series):
        return pd.DataFrame(fields, [query])
    states = spread.estimate.index.to_frame()
    labels = [", ".join(map("{}={}".format, states, row)) for row in states.to_numpy()]
    return pd.DataFrame(fields).set_axis(labels)


def of_query(
    frame: pd.DataFrame, query: str, level: float, *, identified: bool, sequences: int | None
) -> Report:
    """Return the report of the table that `spread_frame` gives."""
    shown = frame if frame["undefined"].any() else frame.drop(columns="undefined")
    title = f"{printable(query)}, with a {100 * level:.10g}% interval"
    text = [title, *_lines(shown.rename(index={query: ""})), _AGAINST_DATA]
    answers = _records(frame.reset_index(names="of"))
    if not identified:
        text.append("NOT IDENTIFIED: the estimate is one of many that fit. Use the interval alone.")
    data = {"query": query, "level": level, "identified": identified, "answers": answers}
    return _resampled(sequences, text, data)


def _notes_on_bias(noise: str, has_truth: bool) -> list[str]:
    """Return the lines that say what bias was measured against, and how noise was treated."""
    notes = {
        "auto": "rows that share their inputs, or from nearby rows if few do",
        "repeats": "rows that share their inputs",
        "nearby": "nearby rows",
    }
    if noise == "zero":
        lines = ["With --noise zero, any noise in the outcomes is not told apart from the bias."]
    else:
        lines = [
            "Out of bag, bias is measured against the outcomes, less noise and sampling error.",
            "So it is an estimate, and can fall below 0 where there is little.",
            f"Noise is estimated from {notes[noise]}.",
        ]
    if noise in ("auto", "nearby"):
        lines.append("What truly differs between nearby rows counts as noise, and can hide bias.")
    if has_truth:
        lines.append("Real bias is measured against the truth, over fresh training sets.")
    return lines


def of_decomposition(found: Decomposition, target: str, noise: str) -> Report:
    """Return the report of the parts of the error: out of bag, and real if they are known."""
    both = {"out of bag": found}
    if found.real is not None:
        both["real"] = found.real
    table = pd.DataFrame([flat_totals(one) for one in both.values()], list(both))
    text = [f"Predicting {printable(target)}", *_losses(table, noise)]
    if found.unlabelled_variance is not None:
        text.append(f"Variance on the unlabelled rows: {_number(found.unlabelled_variance)}")
    data = {
        "target": target,
        **flat_totals(found),
        "unlabelled_variance": found.unlabelled_variance,
    }
    return Report("\n".join(text + _notes_on_bias(noise, found.real is not None)), data)


def of_series(table: pd.DataFrame, target: str, noise: str) -> Report:
    """Return the report of the parts of the error for several ensembles, priors or sizes."""
    varied = table.index.name
    names = [value if isinstance(value, str) else f"{varied} {value:g}" for value in table.index]
    shown, real = table.set_axis(names), table.filter(regex="^real_").set_axis(names)
    if len(real.columns):
        real = real.rename(index="{}, real".format, columns=lambda name: name.removeprefix("real_"))
        shown = pd.concat([shown, real])
    text = [
        f"Predicting {printable(target)}",
        *_losses(shown, noise),
        *_notes_on_bias(noise, not real.empty),
    ]
    return Report("\n".join(text), {"target": target, "rows": _records(table.reset_index())})


def _losses(table: pd.DataFrame, noise: str) -> list[str]:
    """Return the lines of two tables, for the parts of the squared loss and of the 0/1 loss."""
    zero_one = table.filter(regex="^zero_one_")
    zero_one = zero_one.rename(columns=lambda name: name.removeprefix("zero_one_"))
    parts = ["squared_bias", "variance", "noise", "error"]
    if noise == "zero":
        parts = ["bias_and_noise", "variance", "error"]
    return [
        "Squared loss: squared bias + variance + noise = error",
        *_lines(table[parts]),
        "0/1 loss: bias + net variance + net noise = error",
        *_lines(zero_one),
    ]


def _row_of(scores: Scores) -> dict[str, Any]:
    return asdict(scores) | {"accuracy": scores.accuracy}


def of_comparison(found: Comparison, target: str, folds: int | None, *, searched: bool) -> Report:
    """Return the report of cross-validated scores, and of the nested one if there was a choice.

    If graphs were `searched` for, the choice was the search.
    """
    assert found.baseline is not None, "only comparisons from old pickles lack one"
    how = "leaving one out" if folds is None else f"over {folds:,} folds"
    names = [f"{model}, prior {prior:g}" for model, prior in found.scores.index]
    baseline = pd.DataFrame([_row_of(found.baseline)], ["baseline, with no inputs"])
    table = pd.concat([found.scores.set_axis(names).astype(float), baseline.astype(float)])
    text = [f"Predicting {printable(target)}, {how}", *_lines(table)]
    data: dict[str, Any] = {
        "target": target,
        "scores": _records(found.scores.reset_index()),
        "baseline": _json(_row_of(found.baseline)),
    }
    if folds is None:
        text.append("Leaving one out makes the AUC too low. With --folds it is not.")
    if searched:
        text += [
            "Expect the first line on new rows: there, each fold had its own cuts and arcs.",
            "The second line's graph has seen the rows that test it, which tends to flatter it.",
            f"Its selection bias, in the Brier score, is about {_number(found.selection_bias)}.",
        ]
    elif len(names) > 1:
        text += [
            f"Choosing afresh inside each fold gives a Brier score of {_number(found.nested.brier)}"
            ": expect that on new rows.",
            f"The winner's selection bias is estimated at {_number(found.selection_bias)}.",
        ]
    if len(names) > 1:
        data |= {"nested": _json(_row_of(found.nested)), "selection_bias": found.selection_bias}
    return Report("\n".join(text), data)


def of_arcs(table: pd.DataFrame, replicates: int) -> Report:
    """Return the report of the table that `arcs` gives."""
    labels = [
        f"{parent} {'->' if direction >= _DIRECTED else '--'} {child}"
        for parent, child, _, direction in table.itertuples(index=False)
    ]
    text = [f"Arcs in {replicates:,} resamples of the rows, the strongest first"]
    text += _lines(table[["strength", "direction"]].set_axis(labels)) if labels else ["  none"]
    text += [
        "Strength is the share of resamples that link the pair. Direction is the share of those",
        "that point it from left to right, where one that cannot tell counts half.",
        f"A link is written with -- if its direction is below {_DIRECTED}.",
        "An arc is no proof of cause, however strong it is.",
    ]
    return Report("\n".join(text), {"replicates": replicates, "arcs": _records(table)})
