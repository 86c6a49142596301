"""Give a symbol another name wherever a text has it, and leave all else as it is written."""

from dataclasses import replace

from pgm.editing.renaming import renamed
from pgm.editing.rewriting import reads_as
from pgm.language.names import Domain, Variables, family_of, quote, quote_state, unquoted
from pgm.language.symbols.index import Symbols
from pgm.language.symbols.occurrences import Symbol
from pgm.networks.network import Network
from pgm.text.edits import Edit, applied
from pgm.text.errors import Error, composed, printable


def respelt(network: Network, symbols: Symbols, symbol: Symbol, typed: str) -> list[Edit]:
    """Return the edits that give a symbol the name that was `typed`, with or without quotes.

    The edited text is read back, and is refused unless it is the same model but for that name.

    >>> from pgm.networks.building.texts.analysis import analyse
    >>> from pgm.text.errors import Source
    >>> text = "var A in {A, B}  P(A) = {A: 1}  # about A"
    >>> network, _, symbols, _ = analyse(Source(text))
    >>> applied(text, respelt(network, symbols, Symbol("variable", "A"), "my coin"))
    'var "my coin" in {A, B}  P("my coin") = {A: 1}  # about A'
    """
    name = unquoted(composed(typed).strip())
    if not name or printable(name) != name:
        raise Error("a name cannot be empty, or hold a control character.")
    if name == symbol.name:
        return []
    spelling = quote_state(name) if symbol.kind == "state" else quote(name)
    _require_free(symbols, symbol, name, spelling)
    edits = [Edit(each.start, each.end, spelling) for each in symbols.uses(symbol)]
    text = applied(symbols.source.text, edits)
    if not reads_as(text, _expected(network, symbols, symbol, name)):
        raise Error(
            f"with {spelling} in place of {quote(symbol.name)}, the text would no longer be the "
            "same model. Choose another name, or change it by hand."
        )
    return edits


def _require_free(symbols: Symbols, symbol: Symbol, name: str, spelling: str) -> None:
    """Raise an error if the symbol cannot have this name, or if another has it."""
    if symbol.kind == "state":
        for owner in symbols.owners(symbol):
            if name in symbols.states_of(owner):
                raise Error(f"{quote(owner)} already has a state {spelling}. Choose another name.")
        return
    if family_of(name)[1]:
        raise Error(f"give the new name with no index, as {quote(family_of(name)[0])}.")
    if symbol.kind != "variable" and spelling != name:
        raise Error(f"a {symbol.kind}'s name is one word, which is no keyword and has no quotes.")
    for other in symbols.definitions:
        # Two loops may have the same counter. If one lies in the other, reading back shows it.
        could_clash = other.kind != "state" and None in (symbol.scope, other.scope)
        if other.name == name and could_clash:
            raise Error(f"{spelling} is already the name of a {other.kind}. Choose another.")


def _expected(network: Network, symbols: Symbols, symbol: Symbol, name: str) -> Network:
    """Return the network that the text should give once the symbol has its new name."""
    old = symbol.name
    match symbol.kind:
        case "variable":
            members = (
                network.variables.families.get(old, {}) if old in network.variables.numbers else {}
            )
            mapping = {old: name} | {member: name + member[len(old) :] for member in members}
            return renamed(network, (), mapping)[0]
        case "table":
            shared = {name if each == old else each: at for each, at in network.shared.items()}
            return replace(network, shared=shared)
        case "state":
            names, owners = network.variables.names, set(symbols.owners(symbol))
            domains = [
                Domain([name if state == old else state for state in domain.names])
                if family_of(variable)[0] in owners or variable in owners
                else domain
                for variable, domain in zip(names, network.variables.domains, strict=True)
            ]
            return replace(network, variables=Variables(names, domains))
        case "counter":
            raise Error("a loop's counter names its plate in pictures too, so change it by hand.")
    return network
