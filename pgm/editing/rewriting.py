"""Write an edited model as the text that it was read from, and make sure that it reads back."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from pgm.editing.changes import subject_of_statement
from pgm.editing.comparing import are_same, plates
from pgm.editing.drafts import Draft, Part
from pgm.editing.opening import History, as_change, quietly
from pgm.editing.splicing import Splicer
from pgm.editing.wording.texts import without_comments, words_in
from pgm.formats.dynamic_bn import write
from pgm.formats.looks import paragraphs
from pgm.language.formula import subject_of, words
from pgm.language.names import family_of, quote
from pgm.language.reading.statements import read_statements
from pgm.language.styles import ArcStyle
from pgm.language.syntax import (
    Arc,
    ArcLook,
    Bidirected,
    Conditional,
    Constraint,
    Decision,
    Declaration,
    Definition,
    Entry,
    Link,
    NodeLook,
    Parameter,
    Potential,
    Role,
    SharedTable,
    Statement,
    Utility,
)
from pgm.networks.building.builder import build, uncollected
from pgm.networks.looks import Looks
from pgm.networks.network import Network
from pgm.text.edits import Edit, applied
from pgm.text.errors import Error, Source, warn


def text_of(history: History, network: Network) -> str:
    """Return the text of a network that has this history."""
    source, edits = rewritten(history, network)
    return applied(source.text, edits)


def rewritten(history: History, network: Network) -> tuple[Source, list[Edit]]:
    """Return the first text of a history, and the edits that make it the text of the network."""
    first, *changes = history or (network,)
    if changes and (found := spliced(history, network)) is not None:
        _warn_of_fixed_sizes(history, *found)
        return found
    if isinstance(first, Source) and not changes:
        return first, []
    whole = "".join(write(network))
    if not isinstance(first, Source):
        return Source(""), [Edit(0, 0, whole)]
    warn(
        "these changes do not fit into the model's text, so it is written afresh, with no comments."
    )
    return first, [Edit(0, len(first.text), whole)]


@uncollected()
def _warn_of_fixed_sizes(history: History, source: Source, edits: Sequence[Edit]) -> None:
    """Warn of each parameter that ends a range, if the edited text does not grow with it."""
    replaced = without_comments("\n".join(source.text[edit.start : edit.end] for edit in edits))
    if not (bounds := words_in(" ".join(re.findall(r"\.\.([^\]{},\n]*)", replaced)))):
        return
    parts, saved = list(map(Part, history)), Part(Source(applied(source.text, edits)))
    with quietly():
        parameters = [each for each in Draft([saved]).statements if isinstance(each, Parameter)]
    for name, size in ((name.text, value) for name, value in parameters if name.text in bounds):
        larger = list(map(Part, as_change({name: int(size) + 1})))
        try:
            with quietly():
                meant, written = _given([*parts, *larger]), _given([saved, *larger])
        except Error:  # The model is as large as it may be.
            continue
        if meant != written:
            warn(
                f"the new text is right for {name} = {int(size)}, but no longer follows {name}: "
                "with a larger one, a statement would be missing or given twice. Check its ranges."
            )


def _given(parts: Sequence[Part]) -> Counter[Hashable]:
    """Count the statements that give each variable's states or table, and each factor."""
    subjects: Counter[Hashable] = Counter()
    for statement in Draft(parts).statements:
        match statement:
            case Conditional() | Definition() | Potential() | Declaration(states=[_, *_]):
                subjects[subject_of_statement(statement)] += 1
            case Decision() | Utility():
                subjects[subject_of_statement(statement)] += 1
            case Entry(outcome):
                subjects["entry", subject_of(outcome).text] += 1
    return subjects


@uncollected()
def spliced(
    history: History, network: Network, removed: Collection[str] = ()
) -> tuple[Source, list[Edit]] | None:
    """Do as `rewritten` does, or return None if no such edits give the network.

    What is said of the `removed` variables and shared tables is left out.
    """
    try:
        sources = [s if isinstance(s, Source) else Source("".join(write(s))) for s in history]
    except Error:  # The changes may have replaced what the language cannot hold.
        return None
    with quietly():
        splicer = Splicer(sources, _staleness(network, removed))
        for edits in _attempts(splicer, sources[0].text, network):
            if reads_as(applied(sources[0].text, edits), network):
                return sources[0], edits
    return None


def reads_as(text: str, network: Network) -> bool:
    """Return whether the text is a model, and the same as the network."""
    return (again := _read(text)) is not None and are_same(network, again)


def _read(text: str) -> Network | None:
    try:
        with quietly():
            return build(read_statements(Source(text)))
    except Error:
        return None


def _attempts(splicer: Splicer, text: str, network: Network) -> Iterator[list[Edit]]:
    """Yield edits that may serve, the least first.

    Statements that leave a loop may take with them the order of the variables, or a plate.
    """
    if network.time:
        yield splicer.edits(keep_names=False, into_loops=True)
    yield (edits := splicer.edits(keep_names=False))
    if (with_names := splicer.edits(keep_names=True)) != edits:
        yield with_names
    start = min([splicer.start, *(edit.start for edit in edits)])
    if (again := _read(applied(text, edits))) and plates(network) != plates(again):
        # These go first, since the first loop that indexes a family decides its plate.
        only_loops = replace(network, looks=Looks(loops=network.looks.loops))
        edits = [Edit(start, start, "".join(paragraphs(only_loops))), *edits]
        again = _read(applied(text, edits))
    if again:
        yield [Edit(start, start, _in_order(network, again)), *edits]


def _in_order(network: Network, again: Network) -> str:
    """Return statements that declare just enough of the first variables to restore the order."""
    names, numbers = list(network.variables.names), again.variables.numbers
    following = len(numbers)
    while names and numbers.get(names[-1], following) < following:
        following = numbers[names.pop()]
    # No-break spaces keep each name on one line.
    listed = ", ".join(quote(name).replace(" ", "\u00a0") for name in names)
    lines = textwrap.wrap(listed, 96, break_long_words=False, break_on_hyphens=False)
    return "".join(f"var {line.removesuffix(',')}\n".replace("\u00a0", " ") for line in lines)


def _staleness(network: Network, removed: Collection[str]) -> Callable[[Statement], bool]:
    """Return a test of whether a statement is about something that the network no longer has."""
    variables, numbers = network.variables, network.variables.numbers
    styled: dict[bool, set[tuple[str, str]]] = {True: set(), False: set()}  # by whether directed
    for ends in network.looks.arcs:
        tails, heads = ((end, family_of(end)[0]) for end in ends)
        is_arc = numbers[ends[0]] in network.parents(numbers[ends[1]])
        styled[True].update(product(tails, heads), () if is_arc else product(heads, tails))
        styled[False].update(product(tails, heads), product(heads, tails))

    def is_later(name: str) -> bool:
        """Return whether it is a step of a series, beyond those that the network holds."""
        return name not in numbers and bool(network.time and network.time.locate(name))

    def is_stale(statement: Statement) -> bool:
        match statement:
            case NodeLook(name) | ArcLook(head=name) if is_later(name.text):
                return False
            case NodeLook(name) | Role(name) if not is_later(name.text):
                return name.text not in numbers and name.text not in variables.families
            case ArcLook(tail, head, style, directed):
                return style != ArcStyle() and (tail.text, head.text) not in styled[directed]
        names = _names_in(statement) if removed else []
        families = (family_of(name)[0] for name in names if name not in numbers)
        gone = (family for family in families if family not in variables.families)
        return any(name in removed for name in (*names, *gone))

    return is_stale


def _names_in(statement: Statement) -> list[str]:
    """Return the names without which a statement cannot stand. A table's parents are not such."""
    match statement:
        case Declaration(name) | SharedTable(name) | Conditional(name) | Definition(name):
            return [name.text]
        case Role(name) | Decision(name) | Utility(name):
            return [name.text]
        case Entry(outcome):
            return [subject_of(outcome).text]
        case Potential(scope):
            return [word.text for word in scope]
        case Constraint(formula):
            return [word.text for word in words(formula)]
        case Arc() | Link() | Bidirected():
            return [word.text for word in statement]
    return []
