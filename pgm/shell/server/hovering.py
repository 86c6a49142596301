"""Say what a symbol is: for a variable, its states, its table and its prior."""

import math
import re
from collections.abc import Iterator

from pgm.api import reports
from pgm.api.functions import limits
from pgm.api.model import Model
from pgm.language.names import quote, quote_state
from pgm.language.symbols.index import Symbols
from pgm.language.symbols.occurrences import Occurrence
from pgm.networks.network import Network
from pgm.text.errors import (
    Error,
    Place,
    TimedOut,
    TooLarge,
    cut_short,
    gathering_warnings,
    listing,
    plural,
    printable_lines,
)
from pgm_solvers.ir.factors import Table
from pgm_solvers.runtime.jit import tier

PRIOR_SECONDS, PRIOR_MEMORY = 1, "64M"
"""The limits within which a prior is worked out."""
MAX_CELLS = 2_000
"""The most cells in a table that is written out."""
MAX_LINES, MAX_WIDTH = 24, 120
"""The most lines that are shown of a table or of a prior, and the most characters of each."""


def description(symbols: Symbols, occurrence: Occurrence, network: Network | None) -> str:
    """Return Markdown about a symbol. All of it is fenced, so that no name is taken for markup."""
    symbol = occurrence.symbol
    if symbol.kind == "state":
        owners = listing(list(map(quote, symbols.owners(symbol))))
        return _fenced(f"# {quote_state(symbol.name)} is a state of {owners}.")
    if symbol not in symbols.definitions:
        return ""
    if symbol.kind == "variable" and network:
        return "\n\n".join(map(_fenced, _about_variable(network, occurrence.member)))
    place = Place(symbols.source, symbols.definitions[symbol].start)
    line = symbols.source.text[place.offset - place.column + 1 :].partition("\n")[0].strip()
    if symbol.kind == "variable":
        line += "\n# The table and the prior are shown once the model has no errors."
    return _fenced(line)


def _about_variable(network: Network, name: str) -> Iterator[str]:
    """Yield the states, the table and the prior of a variable. A family shows its first member."""
    variables, model = network.variables, Model(network)
    if name not in variables.numbers:
        family = variables.families.get(name.partition("[")[0], {})
        name = next(iter(family), name)
    if (variable := variables.numbers.get(name)) is None:
        return
    if variable not in network.utilities:
        states = list(map(quote_state, variables.domains[variable].names[: MAX_WIDTH // 2]))
        more = ", …" if len(states) < len(variables.domains[variable]) else ""
        yield f"var {quote(name)} in {{{', '.join(states)}{more}}}"
    yield _table(model, network, variable)
    if variable not in network.utilities:
        yield _prior(model, name)


def _table(model: Model, network: Network, variable: int) -> str:
    factors = (network.graph.factors[at] for at in network.factors_about(variable))
    tables = (factor for factor in factors if isinstance(factor, Table) and factor.cells)
    cells = sum(math.prod(network.graph.sizes[v] for v in table.scope) for table in tables)
    if cells > MAX_CELLS:
        return f"# Its table has {plural(cells, 'cell')}. pgm show prints them."
    try:
        return "\n".join(map(str, reports.show(model, network.variables.names[variable])))
    except Error as error:
        return f"# No table: {error.message}"


def _prior(model: Model, name: str) -> str:
    try:
        # Compiling would take longer than the limit, so the engine stays in plain NumPy.
        budget = limits(memory=PRIOR_MEMORY, timeout=PRIOR_SECONDS)
        with budget, tier.using("numpy"), gathering_warnings():
            return str(model.ask(f"P({quote(name)})"))
    except (TimedOut, TooLarge):
        return "# The prior takes too long to work out here. pgm ask gives it."
    except Error as error:
        return f"# No prior: {error.message}"


def _fenced(text: str) -> str:
    """Return a block of code, cut to size, with a fence longer than any run of backticks in it."""
    lines = printable_lines(text).rstrip().split("\n")
    if len(lines) > MAX_LINES:
        lines[MAX_LINES - 1 :] = [f"# … and {len(lines) - MAX_LINES + 1:,} more lines"]
    lines = [cut_short(line, MAX_WIDTH) for line in lines]
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([f"{fence}bn", *lines, fence])
