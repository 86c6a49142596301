"""Give other names to a model's variables."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from pgm.editing.opening import History
from pgm.editing.rewriting import reads_as, spliced
from pgm.language.names import Variables, family_of, quote
from pgm.language.reading.statements import ModelText, read_together
from pgm.language.symbols.index import Symbols
from pgm.language.syntax import Formula, Operation, Parameter, Word
from pgm.networks.looks import Looks
from pgm.networks.network import Network
from pgm.networks.timeline import Timeline
from pgm.text.edits import Edit, applied
from pgm.text.errors import Error, Place, Source, composed


def renamed(
    network: Network, history: History, mapping: Mapping[str, str]
) -> tuple[Network, History]:
    """Return the network with new names for some variables or families, and its text if it can."""
    old = network.variables
    new_name = _new_names(old, mapping)
    variables = Variables([new_name.get(name, name) for name in old.names], old.domains)
    _require_distinct(variables, network, history)
    renamer = _Renamer(old, variables)
    formulas = {at: renamer.formula(formula) for at, formula in network.formulas.items()}
    new = replace(
        network, variables=variables, formulas=formulas, looks=renamer.looks(network.looks)
    )
    if network.time:
        new = _with_series_renamed(new, network.time, old, mapping)
    return new, _renamed_text(network, history, {**mapping, **new_name}, new)


def _with_series_renamed(
    network: Network, time: Timeline, old: Variables, mapping: Mapping[str, str]
) -> Network:
    """Give the new names to a dynamic network's series, which can only be renamed whole."""
    for name in (name for name in mapping if time.locate(name)):
        raise time.no_series(name)
    series = [
        each._replace(family=composed(mapping.get(each.family, each.family)))
        for each in time.series
    ]
    new_time = replace(time, series=tuple(series))
    families = {each.family for each in series}
    for before, name in zip(old.names, network.variables.names, strict=True):
        if name in families or time.locate(before) != new_time.locate(name):
            raise Error(f"{quote(name)} would be taken for a variable that runs through time.")
    ties = {str(a.lagging()): str(b.lagging()) for a, b in zip(time.series, series, strict=True)}
    shared = {ties.get(name, name): uses for name, uses in network.shared.items()}
    return replace(network, time=new_time, shared=shared)


def _new_names(variables: Variables, mapping: Mapping[str, str]) -> dict[str, str]:
    """Return each variable's new name, if it has one. A family's name stands for its members."""
    if not isinstance(mapping, Mapping):
        raise Error(f'rename takes new names by old, as in {{"Wet": "Damp"}}, not {mapping!r}.')
    members: dict[str, str] = {}
    singles: dict[str, str] = {}
    for name, new in mapping.items():
        if not isinstance(new, str) or not new:
            raise Error(f"a new name must be a string that is not empty, not {new!r}.")
        if name not in variables.numbers and name in variables.families:
            members |= {m: composed(new) + m[len(name) :] for m in variables.families[name]}
        else:
            singles[variables.names[variables.find(name)]] = composed(new)
    return members | singles


def _require_distinct(variables: Variables, network: Network, history: History) -> None:
    [(name, times)] = Counter(variables.names).most_common(1) or [("", 0)]
    if times > 1:
        raise Error(f"two variables would be named {quote(name)}. Rename the other one too.")
    texts = read_together([ModelText(each) for each in history if isinstance(each, Source)])
    parameters = [s.name.text for text in texts for s in text if isinstance(s, Parameter)]
    for kind, names in (("shared table", network.shared), ("parameter", parameters)):
        if taken := [name for name in names if name in variables.numbers]:
            raise Error(f"{quote(taken[0])} is the name of a {kind}. Choose another.")


class _Renamer:
    """A translator from the `old` names of the variables to the `new`."""

    def __init__(self, old: Variables, new: Variables) -> None:
        self.old, self.new = old, new

    def name(self, name: str) -> str:
        return self.new.names[self.old.numbers[name]]

    def formula(self, formula: Formula) -> Formula:
        """Rename the words of a formula that are variables, and leave those that are states."""
        if isinstance(formula, Word):
            is_variable = not formula.literal and formula.text in self.old.numbers
            return formula._replace(text=self.name(formula.text)) if is_variable else formula
        operator, operands, place = formula
        if operator == "in":
            return Operation(operator, (self.formula(operands[0]), *operands[1:]), place)
        match operator, operands:
            case "=" | "!=", (Word() as left, Word() as right) if not (
                left.literal or right.literal
            ):
                return self._comparison(operator, left, right)
        return Operation(operator, tuple(map(self.formula, operands)), place)

    def _comparison(self, operator: str, left: Word, right: Word) -> Formula:
        """Rename in `A = b`, and keep it from a form in which b is both a state and a variable."""
        domain, subject = self.old.domains[self.old.numbers[left.text]], self.formula(left)
        is_own_state = left.text == right.text and right.text in domain.numbers
        if right.text not in self.old.numbers or is_own_state:
            if right.text not in self.new.numbers:
                return Operation(operator, (subject, right))
            test = Operation("in", (subject, right))
            return test if operator == "=" else Operation("not", (test,))
        for first, second in ((left.text, right.text), (right.text, left.text)):
            if self.old.domains[self.old.numbers[first]].get(self.name(second)) is None:
                return Operation(operator, (Word(self.name(first)), Word(self.name(second))))
        one, other = (quote(self.name(word.text)) for word in (left, right))
        raise Error(
            f"{one} {operator} {other} could mean a state or a variable. Choose other names."
        )

    def looks(self, looks: Looks) -> Looks:
        """Rename in the styles. A family's place and plates follow its members."""
        heirs: dict[str, dict[str, None]] = {}
        for family, members in self.old.families.items():
            now = (family_of(self.name(member)) for member in members)
            heirs[family] = {name: None for name, indices in now if indices}
        cells = {
            heir: cell
            for family, cell in looks.families.items()
            for heir in ([family] if family in heirs[family] else list(heirs[family])[:1])
            if heir not in self.new.numbers
        }
        loops = (
            loop._replace(
                indices=tuple((heir, at) for f, at in loop.indices for heir in heirs.get(f, ()))
            )
            for loop in looks.loops
        )
        return Looks(
            {self.name(name): style for name, style in looks.nodes.items()},
            {(self.name(tail), self.name(head)): s for (tail, head), s in looks.arcs.items()},
            cells,
            tuple(loops),
        )


def _renamed_text(
    old: Network, history: History, new_name: Mapping[str, str], new: Network
) -> History:
    """Change the words of the model's text. If it then says something else, the text is given up.

    That is so where a loop names one renamed member.
    """
    if not any(isinstance(each, Source) for each in history) or new.row_counts or new.as_written:
        return ()
    if (found := spliced(history, old)) is None:
        return ()

    text = applied(found[0].text, found[1])
    symbols = Symbols(ModelText(source := Source(text)))
    edits = []
    for start, end, symbol, *_ in symbols.occurrences:
        if symbol.kind != "variable":
            continue
        whole_end = Place(source, start).end
        if (whole := symbol.name + source.text[end:whole_end].replace(" ", "")) in new_name:
            edits.append(Edit(start, whole_end, quote(new_name[whole])))
        elif symbol.name in new_name:
            edits.append(Edit(start, end, quote(new_name[symbol.name])))
    text = applied(source.text, edits)
    return (Source(text, "<text>"),) if reads_as(text, new) else ()
