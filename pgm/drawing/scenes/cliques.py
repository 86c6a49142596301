"""Write sets of variables briefly, as a board does: by their initials, with a key to those."""

import math
from collections.abc import Sequence

from pgm.drawing.scenes import cards
from pgm.drawing.scenes.content import Content, Face, Row, Text, stack
from pgm.drawing.scenes.styling import Dresser
from pgm.drawing.scenes.themes import SMALL
from pgm.language.maths import as_text
from pgm.language.names import family_of
from pgm.language.styles import Label, Maths
from pgm.networks.network import Network
from pgm.results.junction_trees import MAX_NAMES

_MAX_KEYED, _MAX_LETTERS = 12, 3
"""The most names that a key explains, and the most letters that stand for one."""
_ONE_LINE, _LINE, _KEY_LINE = 16, 12, 90
"""The most characters that are never broken, the least on a line if they are, and a key's line."""


def initials(families: Sequence[str]) -> dict[str, str]:
    """Return the fewest first letters that tell each name apart, or nothing if some need many.

    >>> initials(["Metal", "Rains", "Rusty"]), initials(["Cause1", "Cause2"])
    ({'Metal': 'M', 'Rains': 'Ra', 'Rusty': 'Ru'}, {})
    """
    if len(families) > _MAX_KEYED or max(map(len, families)) <= _MAX_LETTERS:
        return {}
    found = {}
    for family in families:
        others = [other.casefold() for other in families if other != family]
        starts = (family[:length] for length in range(1, _MAX_LETTERS + 1))
        own = (s for s in starts if not any(other.startswith(s.casefold()) for other in others))
        found[family] = next(own, family if len(family) <= _MAX_LETTERS else "")
    return found if all(map(str.isalnum, found.values())) else {}


class Shorthand:
    """What each variable is called in a clique: its label, or else its initials, or its name."""

    def __init__(self, network: Network, *, may_shorten: bool) -> None:
        names = network.variables.names
        dresser = Dresser(network, range(len(names)))
        called = list(map(dresser.called, range(len(names))))
        families = [family_of(name)[0] for name in names]
        may_shorten = may_shorten and not any(isinstance(each, Label) for each in called)
        self.letters = initials(list(dict.fromkeys(families))) if may_shorten else {}
        self.names = [
            self.letters.get(family, family) + name[len(family) :]
            for family, name in zip(families, names, strict=True)
        ]
        self._called = self.names if self.letters else called
        is_short = self.letters or all(len(family) == 1 for family in families)
        self._face: Face = "italic" if is_short else "bold"

    def lines(self, variables: Sequence[int], size: float) -> list[Content]:
        """Return the variables with commas between them, on enough lines to be about square."""
        words: list[str | Label] = [self._called[variable] for variable in variables]
        if len(words) > MAX_NAMES:
            words[MAX_NAMES - 1 :] = [f"… {len(words) - MAX_NAMES + 1:,} more"]
        total = sum(_length(word) + 2 for word in words) - 2
        most = total if total <= _ONE_LINE else max(_LINE, 2 * math.sqrt(total))
        lines: list[list[str | Label]] = [[]]
        for word in words:
            if lines[-1] and sum(_length(each) + 2 for each in lines[-1]) + _length(word) > most:
                lines.append([])
            lines[-1].append(word)
        return [self._line(line or ["∅"], size) for line in lines]

    def _line(self, words: Sequence[str | Label], size: float) -> Content:
        if all(isinstance(word, str) for word in words):
            return Text(", ".join(map(str, words)), size, face=self._face)
        parts = [cards.name(word, size, "ink", self._face) for word in words]
        return Row(tuple(each for part in parts for each in (Text(", ", size), part))[1:])

    def key(self) -> Content | None:
        """Return the lines that say what the initials stand for, if any are used."""
        pairs = [(own, cards.brief(name, 30)) for name, own in self.letters.items() if own != name]
        entries = [
            Row((Text(own, SMALL + 1, face="italic"), cards.aside(name)), 4) for own, name in pairs
        ]
        if not entries:
            return None
        lines = math.ceil(sum(len(own + name) + 3 for own, name in pairs) / _KEY_LINE)
        each = math.ceil(len(entries) / lines)
        rows = (Row(tuple(entries[at : at + each]), 14) for at in range(0, len(entries), each))
        return stack(*rows, gap=2)


def _length(word: str | Label) -> float:
    """Return about how many characters wide a name is set. An index is set small."""
    if isinstance(word, Label):
        return sum(len(as_text(p)) / 2 if isinstance(p, Maths) else len(p) for p in word.pieces)
    family, _ = family_of(word)
    return len(family) + max(len(word) - len(family) - 2, 0) / 2
