"""Say what was done with each column, what was found, and how far that can be trusted."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pgm.language.intervals import write_cut
from pgm.language.names import quote, quote_state
from pgm.learning.structure.columns import Kept, LeftOut, Treatment
from pgm.learning.structure.finding import Finder, Finding
from pgm.learning.structure.scoring import TITLES
from pgm.results.cpdags import Cpdag, as_arcs
from pgm.results.display import columns
from pgm.text.errors import listing, plural, printable
from pgm_solvers.ir.arithmetic import Floats
from pgm_solvers.structure.sets import Graph, in_order, members

_MAX_LISTED = 40
"""The most columns for which even those that are kept whole get a line each."""

_WIDTH = 100

_METHODS = {
    "search": "a search for the highest {score}",
    "exact": "an exact search for the highest {score}",
    "pc": "the PC algorithm, with G² tests at the level {alpha:g}",
    "tree": "the Chow–Liu algorithm, which gives the likeliest tree",
    "tan": "tree-augmented naive Bayes for {target}",
    "naive": "naive Bayes for {target}",
}

STOPPED = "the search was stopped early, so this is only the best graph so far."


def describe_columns(finder: Finder) -> tuple[list[str], list[dict[str, Any]]]:
    """Return a line of text and a record for each column."""
    records = [_record(each, finder.weights) for each in finder.treatments]
    is_long = len(records) > _MAX_LISTED
    shown = [r for r in records if not is_long or r["treatment"] != "kept" or r["gaps"]]
    lines = (
        columns([[quote(r["name"]), r["treatment"], r["about"]] for r in shown]) if shown else []
    )
    if len(shown) < len(records):
        lines.append(f"  {plural(len(records) - len(shown), 'column')} kept, with no gaps")
    unasked = (each for each in finder.treatments if isinstance(each, LeftOut) and not each.chosen)
    if any(each.name and each.reason != "empty" for each in unasked):
        lines.append(
            "To use a column all the same, cut it with --bins NAME=4, or keep it with NAME=0."
        )
    if any(isinstance(each, LeftOut) and "dates" in each.reason for each in finder.treatments):
        lines.append("Dates can be cut only once they are written as numbers, such as the year.")
    return lines, records


def _record(treatment: Treatment, weights: Floats) -> dict[str, Any]:
    if isinstance(treatment, LeftOut):
        return {"name": treatment.name, "treatment": "left out", "about": treatment.reason}
    name, domain, codes, is_cut = treatment.encoded(weights)
    about = (
        f"{plural(len(domain), 'state')}: {listing(list(map(quote_state, domain.names)), most=6)}"
    )
    if is_cut:
        cuts = [write_cut(interval.low) for interval in domain.intervals or ()][1:]
        about = f"into {plural(len(domain), 'range')}" + (f", at {listing(cuts)}" if cuts else "")
    if gaps := float(weights @ (codes < 0)):
        about += f"; {gaps:,.15g} gap{'' if gaps == 1 else 's'}"
    kind = "cut" if is_cut else "kept"
    return {
        "name": name,
        "treatment": kind,
        "about": about,
        "states": list(domain.names),
        "gaps": gaps,
    }


def copies(finder: Finder) -> list[list[str]]:
    """Return the groups of columns that say the same, though perhaps in other words."""
    groups: dict[bytes, list[str]] = {}
    for each in finder.treatments:
        if isinstance(each, Kept):
            codes = each.codes[finder.weights > 0]
            numbered, states = pd.factorize(codes)
            # In a few rows, columns agree by chance.
            if len(states) > 1 and np.sort(np.bincount(numbered))[:-1].sum() >= 10:
                groups.setdefault(numbered.astype(np.int32).tobytes(), []).append(each.name)
    return [group for group in groups.values() if len(group) > 1]


def describe(
    finder: Finder, finding: Finding, cpdag: Cpdag, score: tuple[str, float], *, is_finished: bool
) -> tuple[str, dict[str, Any]]:
    """Return the whole report, as text and as JSON. `score` is a score's name and its value."""
    request, weights, network = finder.request, finder.weights, finding.network
    names = network.variables.names
    arcs = [[names[p], names[child]] for child in network.cpds for p in network.parents(child)]
    lines, records = describe_columns(finder)
    rows, with_gaps = float(weights.sum()), float(weights @ (finding.codes < 0).any(axis=0))
    is_proved = request.method == "exact" and is_finished and not with_gaps
    how = _METHODS[request.method].format(
        score=TITLES[request.rule.name], alpha=request.alpha, target=quote(finder.target or "")
    )
    same = copies(finder)
    counted = "" if rows == len(weights) else f", which count as {rows:,.15g}"
    excuse = "" if score[0] == request.rule.name else "With gaps, that score has no formula. "
    before = [
        *(f"{listing(list(map(quote, group)))} say the same. Leave out all but one, with --ignore."
          for group in same),
        *_on_gaps(request.method, with_gaps),
        f"Found {plural(len(arcs), 'arc')}, by {how}. {excuse}{TITLES[score[0]]}: {score[1]:.3f}",
    ]  # fmt: skip
    after = list(_on_result(finder, finding, is_finished=is_finished, is_proved=is_proved))
    text = [
        f"Read {plural(len(weights), 'row')} of {printable(finder.source)}{counted}.",
        *lines,
        *_wrapped([*before, *after]),
        str(cpdag),
    ]
    return "\n".join(text), {
        "rows": rows,
        "rows_with_gaps": with_gaps,
        "columns": records,
        "copies": same,
        "method": request.method,
        "score": score[0],
        "value": score[1],
        "finished": is_finished,
        "optimal": is_proved,
        "arcs": arcs,
        "cpdag": cpdag.to_json(),
    }


def _wrapped(sentences: list[str]) -> Iterator[str]:
    for sentence in sentences:
        yield from textwrap.wrap(sentence, _WIDTH, break_long_words=False, break_on_hyphens=False)


def _on_gaps(method: str, rows: float) -> Iterator[str]:
    if rows:
        how = {
            "pc": "Each test took the rows that show its variables, and EM fitted the tables.",
            "tree": "Each pair was judged on the rows that show both, and EM fitted the tables.",
            "naive": "EM fitted the tables.",
        }
        use = how.get("tree" if method == "tan" else method, "EM filled them in.")
        yield (
            f"No row was dropped, though {rows:,.15g} {'has' if rows == 1 else 'have'} gaps. {use} "
            "That assumes that whether a cell is missing does not depend on its own value."
        )


def _on_result(
    finder: Finder, finding: Finding, *, is_finished: bool, is_proved: bool
) -> Iterator[str]:
    if not is_finished:
        yield STOPPED.capitalize()
    elif is_proved:
        yield "That is proved to be the optimum: no graph that is allowed scores higher."
    elif finder.request.method == "exact":
        yield "With gaps that proves nothing: it is the best graph only for the rows as filled in."
    elif finder.request.method in ("tree", "tan", "naive"):
        yield "This method fixes the graph's shape, so it does not let the data direct any arc."
    for doubt in doubts(finder, finding):
        yield doubt[0].upper() + doubt[1:]


def doubts(finder: Finder, finding: Finding) -> Iterator[str]:
    """Yield a sentence for each way in which the graph falls short of the tests or the tiers."""
    names, (graph, doubtful, dropped) = finder.names, finding.found
    if path := _path_to_earlier_tier(graph, finder.tiers):
        shown = " -> ".join(quote(names[variable]) for variable in path)
        yield (
            f"the path {shown} leads back to an earlier tier, through a column that is in none. "
            "A tier of * holds all such columns."
        )
    if doubtful:
        arcs = as_arcs((names[tail], names[head]) for tail, head in doubtful)
        yield (
            "no DAG agrees with all the tests and with what is known, so doubt the direction of "
            f"{listing(arcs, most=6)}."
        )
    if dropped:
        arcs = as_arcs((names[tail], names[head]) for tail, head in dropped)
        yield (
            f"the tests also found {listing(arcs, most=6)}, which would pass the limit on parents "
            "or close a cycle."
        )
    yield from _on_classifier(finder, graph)


def _on_classifier(finder: Finder, graph: Graph) -> Iterator[str]:
    """Say so if the knowledge has kept naive Bayes, or its tree, from having the usual shape."""
    request, names = finder.request, finder.names
    if request.method not in ("tan", "naive"):
        return
    target = request.target
    lacking = [v for v, parents in enumerate(graph) if v != target and not parents >> target & 1]
    if arcs := as_arcs((names[target], names[variable]) for variable in lacking):
        yield f"naive Bayes would have {listing(arcs, most=6)}, which the knowledge rules out."
    elif request.method == "tan" and request.knowledge.max_parents < 2 < len(graph):
        yield "the limit on parents leaves no room for a tree, so this is plain naive Bayes."


def _path_to_earlier_tier(graph: Graph, tiers: list[list[int]]) -> list[int]:
    """Return a directed path from some tier to an earlier one, or nothing if there is none."""
    level = {variable: at for at, tier in enumerate(tiers) for variable in tier}
    paths: dict[int, list[int]] = {}  # to each variable, from the latest tier that leads to it
    for child in in_order(graph) if level else ():
        above = (paths[parent] for parent in members(graph[child]) if parent in paths)
        latest = max(above, key=lambda path: level[path[0]], default=[])
        if child in level and latest and level[latest[0]] > level[child]:
            return [*latest, child]
        if child in level or latest:
            paths[child] = [child] if child in level else [*latest, child]
    return []
