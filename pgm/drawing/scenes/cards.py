"""Tables and bars, as content."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

import numpy as np

from pgm.drawing.scenes.content import (
    Bar,
    Bars,
    Content,
    Face,
    Grid,
    Patch,
    Row,
    Text,
    Tile,
    content_of,
    stack,
)
from pgm.drawing.scenes.themes import BODY, SMALL
from pgm.language.names import Domain
from pgm.language.styles import Label
from pgm.networks.network import Network
from pgm.results.policies import Rule
from pgm.text.errors import cut_short, plural
from pgm_solvers.ir.arithmetic import Floats
from pgm_solvers.ir.factors import AnyFactor, NoisyMax, NoisyOr, Table

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 9, 6, 48
"""The most rows, columns of numbers, and characters of a phrase that a card shows."""


def brief(words: str, most: int = MAX_CHARACTERS) -> str:
    """Cut text to a length that suits a picture."""
    return cut_short(words, most)


def aside(words: str, size: float = SMALL) -> Text:
    """Return words in the quieter ink of subtitles, keys and remarks."""
    return Text(words, size, "secondary")


def name(words: str | Label, size: float, ink: str, face: Face = "regular") -> Content:
    """Return what shows a plain name, or the label that stands in for one."""
    if isinstance(words, str):
        return Text(words, size, ink, face)
    return content_of(words, size, ink, face) or Text("")


def grid(
    keys: Sequence[str | Label],
    heads: Sequence[str],
    rows: Iterable[tuple[Sequence[str | Label], Sequence[str]]],
    count: int,
    *,
    accent: str = "accent",
    fill: str = "panel",
) -> Content:
    """Return a table, with a note of the rows and columns that do not fit.

    Each of the `count` rows is its states and its numbers. `keys` head the columns of states, and
    `heads` those of numbers, in the ink `accent`.
    """
    if len(keys) > MAX_COLUMNS:
        return Patch(aside(f"{plural(count, 'row')}: too large to show"), fill)
    top = [name(key, BODY - 1, "secondary", "bold") for key in keys]
    top += [Text(head, BODY - 1, accent, "bold") for head in heads[:MAX_COLUMNS]]
    lines = tuple(
        (
            *(name(state, BODY, "secondary") for state in states),
            *(Text(figure, face="bold") for figure in figures[:MAX_COLUMNS]),
        )
        for states, figures in itertools.islice(rows, MAX_ROWS)
    )
    omitted = {"row": count - MAX_ROWS, "column": len(heads) - MAX_COLUMNS}
    more = " and ".join(
        plural(number, f"more {noun}") for noun, number in omitted.items() if number > 0
    )
    return Patch(stack(Grid(tuple(top), lines), aside(f"… {more}") if more else None), fill)


def numbers(network: Network, factor: AnyFactor, called: Callable[[int], str | Label]) -> Content:
    """Return what the model says of a factor: its numbers, or else its formula.

    The conditional table of a Boolean shows only P(true). A table with no numbers yet shows "?".
    `called` gives the name or the label by which a variable is shown.
    """
    if max(factor.scope, default=0) >= len(network.variables):
        return Patch(Text(brief(network.meaning(factor))))
    if factor.child is not None and factor.child in network.utilities:
        return utility(network, factor.child, called)
    names = [called(variable) for variable in factor.scope]
    domains = [network.variables.domains[variable] for variable in factor.scope]
    if isinstance(factor, NoisyOr):
        causes = zip([*names[:-1], "leak"], [*factor.strengths, factor.leak], strict=True)
        entries = (([cause], [_figure(float(strength))]) for cause, strength in causes)
        return grid(["cause"], ["noisy-OR"], entries, len(names))
    if isinstance(factor, NoisyMax):
        return _noisy_max(factor, names, domains)
    if not isinstance(factor, Table) or factor.cells is None:
        return Patch(Text("?" if isinstance(factor, Table) else brief(network.meaning(factor))))
    values = factor.cells.floats
    # The first `keys` variables have their states down the side of the table.
    keys = len(names) if factor.child is None else len(names) - 1
    if factor.child is None:
        heads = ["weight"]
    elif (true := domains[-1].true) is not None:
        heads, values = [f"P({domains[-1].names[true]})"], values[..., true]
    elif keys:
        heads = list(domains[-1].names)
    else:
        heads, keys = ["P"], 1
    if not keys:
        pair = Text(heads[0], BODY, "accent", "bold"), Text(_figure(values.item()), face="bold")
        return Patch(Row(pair, gap=8))
    count = math.prod(map(len, domains[:keys]))
    figures = ([*map(_figure, line[:MAX_COLUMNS])] for line in values.reshape(count, -1))
    states = itertools.product(*(domain.names for domain in domains[:keys]))
    return grid(names[:keys], heads, zip(states, figures, strict=True), count)


def utility(network: Network, variable: int, called: Callable[[int], str | Label]) -> Content:
    """Return a utility's values. With two variables, the second has its states along the top."""
    if (cells := network.utility_of(variable)) is None:
        return Patch(Text("?"))
    parents = network.parents(variable)
    domains = [network.variables.domains[parent].names for parent in parents]
    if not parents:
        return Patch(Text(amount(cells.floats.item()), face="bold"))
    heads = domains.pop() if len(parents) == 2 else [brief(network.variables.names[variable], 20)]
    if len(parents) == 2 and (len(heads[0]) == 1 or not heads[0].isalpha()):
        # A state such as T or 2 does not say whose it is.
        heads = [f"{brief(network.variables.names[parents[1]], 20)}={state}" for state in heads]
    rows = cells.floats.reshape(-1, len(heads))
    figures = ([*map(amount, line[:MAX_COLUMNS])] for line in rows)
    keys = [called(parent) for parent in parents[: len(domains)]]
    return grid(keys, heads, zip(itertools.product(*domains), figures, strict=True), len(rows))


def expectation(values: Sequence[Fraction], chances: Floats) -> Content:
    """Return the mean of a utility's values."""
    terms = np.array(values, float) * chances
    mean = terms.sum() if abs(terms.sum()) > 1e-12 * abs(terms).sum() else 0.0
    pair = Text("expected", BODY, "accent", "bold"), Text(amount(mean), face="bold")
    return Patch(Row(pair, gap=8))


def rule(network: Network, best: Rule, *, with_values: bool = False) -> Content:
    """Return the best option in each case, and if asked what each option is worth."""
    *known, _ = (network.variables.names[variable] for variable in best.scope)
    *domains, options = (network.variables.domains[variable].names for variable in best.scope)

    def row(case: tuple[int, ...]) -> tuple[list[str], list[str]]:
        states = [domain[state] for domain, state in zip(domains, case, strict=True)]
        values = best.values[case][:MAX_COLUMNS] if with_values else ()
        return states, [options[best.choices[case]], *(amount(float(value)) for value in values)]

    heads = ["Best", *(options if with_values else ())]
    if not known and not with_values:
        pair = Text("Best", BODY, "accent", "bold"), Text(row(())[1][0], face="bold")
        return Patch(Row(pair, gap=8))
    return grid(known, heads, map(row, best.cases()), int(best.possible.sum()))


def _noisy_max(
    factor: NoisyMax, names: Sequence[str | Label], domains: Sequence[Domain]
) -> Content:
    """Return a row for each cause and for the leak, with the chance of each level."""
    causes = [
        ([parent, brief(", ".join(domain.names[state] for state in cause.states))], cause.chances)
        for parent, domain, own in zip(names[:-1], domains[:-1], factor.causes, strict=True)
        for cause in own
    ]
    causes.append((["leak", "–"], factor.leak))
    rows = ((keys, [_figure(float(chance)) for chance in chances]) for keys, chances in causes)
    heads = [domains[-1].names[state] for state in factor.levels]
    return grid(["noisy-MAX", "state"], heads, rows, len(causes))


def _figure(number: float) -> str:
    """Return a number to four significant digits, unless it is at the edge of a float's range."""
    return f"{number:.4g}" if 1e-300 < abs(number) < 1e300 or not number else "out of range"


def amount(utility: float) -> str:
    """Return a utility as a figure, but with every digit before the point, as money is written.

    >>> amount(32.857), amount(-1234321.4)
    ('32.86', '-1,234,321')
    """
    return f"{utility:,.0f}" if 9999 < abs(utility) < 1e13 else _figure(utility)


def share(p: float) -> str:
    """Return a probability to three places, without letting it round to 0 or 1.

    >>> share(0.65736), share(1.0), share(2e-9), share(0.99999)
    ('0.657', '1', '<0.001', '>0.999')
    """
    if p in (0, 1):
        return f"{p:.0f}"
    if p < 0.0005:
        return "<0.001"
    if p >= 0.9995:
        return ">0.999"
    return f"{p:.3f}"


def bars(states: Sequence[str], posterior: Floats, prior: Floats | None, ink: str) -> Content:
    """Return bars for the most probable states, in declared order, with a tick at each prior."""
    shown = np.sort(np.argsort(-posterior, kind="stable")[:MAX_ROWS]).tolist()
    lines = tuple(
        Bar(
            aside(states[state], BODY),
            Text(share(posterior[state]), face="bold"),
            float(posterior[state]),
            None if prior is None else float(prior[state]),
        )
        for state in shown
    )
    omitted = len(states) - len(shown)
    more = aside(f"… {plural(omitted, 'less likely state')}") if omitted else None
    return stack(Bars(lines, ink), more)


def factor_key(meanings: Sequence[tuple[str, str]], last: Content | None = None) -> Content:
    """Return a panel that says what each square's symbol stands for, with `last` below."""
    lines = (
        Row((Tile(Text(symbol, BODY, "page", "bold")), Text(brief(meaning, 36), BODY + 3)), gap=9)
        for symbol, meaning in meanings
    )
    return Patch(stack(*lines, last, gap=9, left=True), padding=14)
