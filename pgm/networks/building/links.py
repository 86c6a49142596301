"""Check the edges that are no arcs, A -- B and A <-> B.

Undirected structure, A -- B or factor(A, B) = ?, becomes factors that have no numbers yet.
"""

from collections.abc import Iterable, Sequence

from pgm.language.names import Variables, quote
from pgm.language.syntax import Bidirected, Link
from pgm.text.errors import Error
from pgm_solvers.ir.factors import AnyFactor, Table, is_unknown


def require_two_ends(link: Link | Bidirected) -> None:
    """Raise an error if the link joins a variable to itself."""
    if link.first.text == link.second.text:
        name, sign = quote(link.first.text), "--" if isinstance(link, Link) else "<->"
        message = f"{name} {sign} {name} joins {name} to itself."
        raise Error(f"{message} Remove it, or name another variable.", link.second.place)


def require_no_time(arc: Bidirected, *, has_open_loop: bool) -> None:
    """Raise an error for an arc <-> in a dynamic network, whose steps are made of tables."""
    if has_open_loop:
        raise Error(
            "a model that has a loop with no end holds no arc <->. Name the common cause and make "
            "it latent, or give the loop an end.",
            arc.first.place,
        )


def pairs_of(arcs: Iterable[Bidirected], variables: Variables) -> tuple[tuple[int, int], ...]:
    """Return the ends of each arc once, however it was written, in ascending order."""
    ends = ([variables.numbers[end.text] for end in arc] for arc in arcs)
    return tuple(sorted({(min(pair), max(pair)) for pair in ends}))


def with_links(
    factors: Sequence[AnyFactor], links: Iterable[Link], variables: Variables
) -> list[AnyFactor]:
    """Return the undirected factors, and an unknown one for each link that none of them covers.

    A factor or a constraint covers the links between any two of its variables.
    """
    found = _without_repeats(factors)
    pairs = [(variables.numbers[a.text], variables.numbers[b.text]) for a, b in links]
    holders: dict[int, set[int]] = {variable: set() for pair in pairs for variable in pair}
    for at, factor in enumerate(found if pairs else ()):
        for variable in holders.keys() & factor.scope:
            holders[variable].add(at)
    for first, second in pairs:
        if holders[first].isdisjoint(holders[second]):
            holders[first].add(len(found))
            holders[second].add(len(found))
            found.append(Table((first, second), None))
    return found


def _without_repeats(factors: Sequence[AnyFactor]) -> list[AnyFactor]:
    """Leave out each unknown factor whose variables have a table with numbers, or an earlier one.

    It stays beside a factor over more variables, or a constraint, since it asks for other numbers.
    """
    if not any(map(is_unknown, factors)):
        return list(factors)
    seen = {frozenset(f.scope) for f in factors if isinstance(f, Table) and f.cells is not None}
    kept = []
    for factor in factors:
        if is_unknown(factor):
            if frozenset(factor.scope) in seen:
                continue
            seen.add(frozenset(factor.scope))
        kept.append(factor)
    return kept
