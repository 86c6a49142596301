"""Write any model as DIMACS, with weights in the Model Counting Competition's 2021 format."""

from collections.abc import Iterator

from pgm.formats.bn import number
from pgm.formats.exporting import require_numbers, require_readable, warn_of_styles, warn_of_ties
from pgm.language.names import BOOLEAN
from pgm.language.syntax import MAX_VARIABLES
from pgm.networks.network import Network
from pgm.text.errors import TooLarge, printable, warn
from pgm_solvers.counting.cnf import encode
from pgm_solvers.ir.factors import without_constants
from pgm_solvers.runtime.limits import OverBudget


def write(network: Network) -> Iterator[str]:
    """Yield a formula whose weighted count is the model's Z, with comments that name variables."""
    require_numbers(network, "DIMACS")
    warn_of_styles(network, "DIMACS")
    warn_of_ties(network, "DIMACS")
    graph, multiplier = without_constants(network.graph_as_written)
    try:
        formula, literals = encode(graph, {})
    except OverBudget:
        raise TooLarge("as clauses, this model would pass the memory budget.") from None
    if formula.variables > MAX_VARIABLES:
        raise TooLarge(f"as clauses, this model would have over {MAX_VARIABLES:,} variables.")
    weights = "".join(
        f"c p weight {v} {number(true)} 0\nc p weight {-v} {number(false)} 0\n"
        for v, (true, false) in sorted(formula.weights.items())
    )
    if multiplier != 1:
        weights += f"c MUST MULTIPLY BY {number(multiplier)} 0\n"
    require_readable(weights, "DIMACS")
    names = network.variables
    labels = dict.fromkeys(range(1, formula.variables + 1), "")
    for name, domain, state_literals in zip(names.names, names.domains, literals, strict=False):
        for state, literal in zip(domain.names, state_literals, strict=True):
            if literal > 0:
                label = name if domain.names == BOOLEAN.names else f"{name}={state}"
                labels[literal] = "_".join(
                    printable(label).encode(errors="replace").decode().split()
                )
    if [label for v, label in labels.items() if v not in formula.hidden] != list(names.names):
        warn(
            "DIMACS has only Booleans and clauses, so the model is encoded with the same Z. "
            "The file's comments name the variable that stands for each state."
        )
    projected = "p" if formula.hidden else ""
    weighted = "w" if formula.weights else ""
    yield f"c t {projected}{weighted}mc\np cnf {formula.variables} {len(formula.clauses)}\n"
    yield "".join(f"c {v} {label or f'_{v}'}\n" for v, label in labels.items())
    if formula.hidden:
        yield f"c p show {''.join(f'{v} ' for v in labels if v not in formula.hidden)}0\n"
    yield weights
    yield "".join(" ".join(map(str, [*clause, "0\n"])) for clause in formula.clauses)
