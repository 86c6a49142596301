"""Read DIMACS CNF: plain, weighted and projected.

The plain format is that of the DIMACS Challenge ("Satisfiability: Suggested Format", 1993). Weights
may be written as in the Model Counting Competitions of 2020 and 2021, or as for the counters Cachet
(Sang, Beame and Kautz, 2005) and miniC2D. The preprocessor Arjun adds a multiplier of the count.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from fractions import Fraction

from lark import Token

from pgm.language.numbers import LARGEST_EXPONENT, Written, read_number
from pgm.language.reading.parse import load_grammar, run_parser
from pgm.language.syntax import MAX_VARIABLES, Clauses, Statement, Word
from pgm.text.errors import Error, Place, Source, TooLarge, nearest, plural, warn
from pgm_solvers.ir.arithmetic import to_fraction

Weights = dict[int, tuple[Written, Written]]
"""The weights of true and of false, by the number of the variable."""

_TYPES = ("mc", "wmc", "pmc", "pwmc", "wpmc")
_INTEGER = re.compile(r"-?[0-9]{1,18}")
_NUMBER = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]+|/[0-9]+)?")
_POWER = re.compile(r"([1-9][0-9]{0,8})\*\*([0-9]{1,18})")
_KCONFIG_TYPE = re.compile(r" (?:(?:hidden_|choice_)?(?:non)?bool|tristate)(?: .*)?$")
_MAXSAT = (
    "this looks like a MaxSAT file, which weighs clauses. To count, write `p cnf` and weigh "
    "literals, as in `c p weight 1 0.3 0`."
)


def _explain(place: Place, found: str, expected: Collection[str]) -> str:
    """Return the message for a syntax error in a DIMACS file."""
    word = next(iter(place.source.text[place.offset : place.offset + 30].split()), "")
    if word == "h":
        return _MAXSAT
    if re.fullmatch(r"x(-?[0-9]+)?", word):
        return "this is an XOR clause, as CryptoMiniSat has them. Write it as ordinary clauses."
    if word == "p" and found != "p":
        return "a DIMACS file has only one header."
    if word == "p" or "HEADER" in expected or not found:
        return "a DIMACS file begins with the header `p cnf VARIABLES CLAUSES`, as in `p cnf 3 2`."
    return f"'{word}' is not a literal. A clause is whole numbers ended by 0, as in `1 -2 0`."


def read(source: Source) -> list[Statement]:
    """Read a DIMACS file as one statement, in which the hidden variables have no names."""
    tree = run_parser(load_grammar("dimacs", lexer="basic"), source, _explain)
    reader = _Reader(source, tree.children)
    clauses, shown, weights = reader.clauses(), reader.shown(), reader.weights()
    weighted = "w" in reader.type(weighted=bool(weights), shown=shown) or bool(weights)
    everything = range(1, reader.variables + 1)
    shown = everything if shown is None else shown
    weights = {v: pair for v, pair in weights.items() if v in shown and pair != (1, 1)}
    if weighted and shown and not weights:  # The count is still to be called a weighted one.
        weights = {min(shown): (1.0, 1.0)}
    names = reader.names()
    words = [Word(names.get(v) or f"x{v}") if v in shown else None for v in everything]
    return [Clauses(words, clauses, weights, reader.multiplier())]


def _weight(text: str, place: Place) -> Written:
    if not _NUMBER.fullmatch(text):
        raise Error(f"'{text[:30]}' is not a weight such as 0.3, 3e-1 or 3/10.", place)
    return read_number(text, place)


def _exact(weights: Weights) -> dict[int, tuple[Fraction, ...]]:
    """Return the weights in a form that can be compared, without those that change nothing."""
    return {v: tuple(map(to_fraction, pair)) for v, pair in weights.items() if pair != (1, 1)}


def _is_near(words: list[str], keywords: list[str]) -> bool:
    """Return whether the words are the keywords but for their case and a slip or two."""
    return SequenceMatcher(None, " ".join(words).lower(), " ".join(keywords).lower()).ratio() > 0.8


class _Reader:
    """A reader that sorts a file's tokens by kind, and checks each kind against the header."""

    def __init__(self, source: Source, tokens: list[Token]) -> None:
        self.source = source
        self.tokens: dict[str, list[Token]] = defaultdict(list)
        for token in tokens:
            self.tokens[token.type].append(token)
        [(header_words, self.header)] = self.lines("HEADER")
        _, self.format, *sizes = header_words
        if max(map(len, sizes)) > 18 or int(sizes[0]) > MAX_VARIABLES:
            message = f"this header is too large: a model may have {MAX_VARIABLES:,} variables."
            raise TooLarge(message, self.header)
        self.variables, self.announced = map(int, sizes[:2])
        signs_of_counting = ("W_LINES", "WEIGHTS", "WEIGHT_LIST", "TYPE")
        if self.format == "wcnf" and not any(self.tokens[kind] for kind in signs_of_counting):
            raise Error(_MAXSAT, self.header)
        self.types = [(words[-1], place) for words, place in self.lines("TYPE")]
        self._refuse_misspellings()

    def _refuse_misspellings(self) -> None:
        """Raise an error for a comment that would change the count if it were spelt rightly."""
        for (_, _, word, *_), place in self.lines("OTHER_P"):
            # Arjun's `c p optshow` is only a hint to a counter, and never changes the count.
            if word != "optshow" and (guess := nearest(word, ["weight", "show", "optshow"])):
                raise Error(f"`c p {word}` means nothing. Did you mean `c p {guess}`?", place)
        for (_, *rest), place in self.lines("LOOKALIKE"):
            words = [word for word in rest if word.isalpha()]
            numbers = rest[len(words) :]
            if words in (["weight"], ["show"]) and len(numbers) > 1 and numbers[-1] == "0":
                meant = f"p {words[0]}"
            elif len(numbers) == 2 * self.variables and _is_near(words, ["weights"]):
                meant = "weights"
            elif len(words) > 1 and _is_near(words, ["MUST", "MULTIPLY", "BY"]):
                meant = "MUST MULTIPLY BY"
            else:
                continue
            raise Error(f"`c {' '.join(words)}` means nothing. Did you mean `c {meant}`?", place)

    def lines(self, *kinds: str) -> Iterator[tuple[list[str], Place]]:
        """Yield the words and the place of each line in the tokens of these kinds."""
        for token in (token for kind in kinds for token in self.tokens[kind]):
            for line in re.finditer(r"\S.*", token):
                yield line[0].split(), Place(self.source, (token.start_pos or 0) + line.start())

    def literal(self, word: str, place: Place) -> int:
        """Read a literal, whose variable must be one that the header announces."""
        if not _INTEGER.fullmatch(word) or not 0 < abs(int(word)) <= self.variables:
            announces = f"the header announces {plural(self.variables, 'variable')}"
            raise Error(f"there is no variable {word.removeprefix('-')[:30]}: {announces}.", place)
        return int(word)

    def variable(self, word: str, place: Place) -> int:
        if (number := self.literal(word, place)) < 0:
            raise Error(f"this line takes variables, which have no sign, but has {word}.", place)
        return number

    def clauses(self) -> list[tuple[int, ...]]:
        """Return the clauses, without repeated literals and without those that always hold."""
        literals: list[int] = []
        for token in self.tokens["LITERALS"]:
            run = list(map(int, token.split()))
            if max(map(abs, run)) > self.variables:
                stray = next(x for x in re.finditer("[0-9]+", token) if int(x[0]) > self.variables)
                # This raises the error for a variable that the header does not announce.
                self.literal(stray[0], Place(self.source, (token.start_pos or 0) + stray.start()))
            literals += run
        if literals and literals[-1]:
            warn("the last clause does not end in 0. Is the file cut short?", self.header)
            literals.append(0)
        ends = [index for index, literal in enumerate(literals) if not literal]
        clauses = [literals[a + 1 : b] for a, b in zip([-1, *ends], ends, strict=False)]
        if len(clauses) > self.announced and not clauses[-1]:
            clauses.pop()
        if len(clauses) != self.announced:
            message = f"the header announces {plural(self.announced, 'clause')}, but the file has"
            warn(f"{message} {len(clauses):,}. Is a 0 missing, or the header wrong?", self.header)
        distinct = (tuple(dict.fromkeys(clause)) for clause in clauses)
        return [clause for clause in distinct if len(set(map(abs, clause))) == len(clause)]

    def shown(self) -> Collection[int] | None:
        """Return the variables of the projection, or None if there is no projection.

        `c ind` is either a projection or a mere hint to a counter. It can only be a hint beside an
        explicit projection, or where the file's type says that nothing is projected.
        """
        explicit = list(self.lines("SHOW", "VP"))
        lines = explicit or list(self.lines("IND"))
        shown = set()
        for words, place in lines:
            if words[0] != "c":  # vp 1 2 0
                listed = words[1:]
            elif words[1] == "ind":  # c ind 1 2 0
                listed = words[2:]
            else:  # c p show 1 2 0
                listed = words[3:]
            if listed[-1:] == ["0"]:
                listed.pop()
            shown |= {self.variable(word, place) for word in listed}
        for declared, place in self.types:
            if lines and not explicit and declared in ("mc", "wmc"):
                if len(shown) < self.variables:
                    message = f"the type is {declared}, so `c ind` is taken as a hint and every"
                    warn(f"{message} variable counts. To project, write `c t p{declared}`.", place)
                return None
        return shown if lines else None

    def type(self, *, weighted: bool, shown: Collection[int] | None) -> str:
        """Return the type of problem that the file declares, checked against what it holds."""
        declared = ""
        hides = shown is not None and len(shown) < self.variables
        for declared, place in self.types:
            if declared not in _TYPES:
                raise Error(f"the type must be mc, wmc, pmc or pwmc, not {declared}.", place)
            if weighted and "w" not in declared:
                warn(f"the type is {declared}, but there are weights, which are used.", place)
            if hides and "p" not in declared:
                warn(f"the type is {declared}, but there is a projection, which is used.", place)
            if shown is None and "p" in declared:
                warn(f"the type is {declared}, but with no `c p show` all is shown.", place)
        return declared

    def names(self) -> dict[int, str]:
        """Return every variable's name, or no names unless the comments name each uniquely."""
        named = {
            (int(number.removesuffix("$")), _KCONFIG_TYPE.sub("", " ".join(words)))
            for (_, number, *words), _ in self.lines("NAMES")
            if words
        }
        names = [(number, name) for number, name in named if 0 < number <= self.variables]
        is_unique = len(names) == len(dict(names)) == len({name for _, name in names})
        return dict(names) if is_unique and len(names) == self.variables else {}

    def multiplier(self) -> Fraction:
        """Return the product of the numbers that the file says its count must be multiplied by."""
        product, digits = Fraction(1), 0.0
        lines = list(self.lines("MULTIPLIER"))
        for words, place in lines:
            if len(words) < 5 or words[3] != "BY" or words[5:] not in ([], ["0"]):
                raise Error("this line must read `c MUST MULTIPLY BY NUMBER 0`.", place)
            if power := _POWER.fullmatch(words[4]):  # Early releases of Arjun write 2**3.
                base, exponent = Fraction(power[1]), int(power[2])
            else:
                base, exponent = to_fraction(_weight(words[4], place)), 1
            digits += exponent * math.log10(max(abs(base.numerator), base.denominator))
            if digits > LARGEST_EXPONENT:
                raise TooLarge(f"a multiplier may have at most {LARGEST_EXPONENT:,} digits.", place)
            product *= base**exponent
        if len(lines) > 1:
            warn(f"there are {len(lines):,} multipliers, and all of them are used.", lines[1][1])
        return product

    def weights(self) -> Weights:
        """Return the weights. A file may give them in several ways, if those agree."""
        weights = self._weights_by_line()
        for (_, _, *words), place in self.lines("WEIGHT_LIST"):
            listed = self._listed_weights(words, place)
            if weights and _exact(weights) != _exact(listed):
                raise Error("these weights differ from others in the file. Keep one set.", place)
            weights = listed
        return weights

    def _listed_weights(self, words: list[str], place: Place) -> Weights:
        """Read miniC2D's `c weights` line, which weighs the literals 1, -1, 2, -2 and so on."""
        needed = 2 * self.variables
        if len(words) < needed or words[needed:] not in ([], ["0"]):
            found = f"`c weights` has {plural(len(words), 'number')} where {needed:,} are needed"
            raise Error(f"{found}: one for each of the literals 1, -1, 2, -2 and so on.", place)
        numbers = [_weight(word, place) for word in words[:needed]]
        return dict(enumerate(zip(numbers[::2], numbers[1::2], strict=True), 1))

    def _weights_by_line(self) -> Weights:
        """Return the weights that have a line each, in whichever of three dialects that is."""
        if not self.tokens["W_LINES"]:
            return self._competition_weights()
        if self.tokens["WEIGHTS"]:
            _, place = next(self.lines("WEIGHTS"))
            raise Error("this file has both `w` and `c p weight` lines. Keep one kind.", place)
        if "w" not in self.format:
            return self._cachet_weights()
        # This is the dialect of the 2020 competition.
        given = self._literal_weights("W_LINES", "w LITERAL WEIGHT 0")
        for weight, place in given.values():
            if not 0 <= weight <= 1:
                raise Error("a `w` weight is from 0 to 1. For others, use `c p weight`.", place)
        weight_of = defaultdict(lambda: 1.0, {x: weight for x, (weight, _) in given.items()})
        return {v: (weight_of[v], weight_of[-v]) for v in map(abs, given)}

    def _literal_weights(self, kind: str, form: str) -> dict[int, tuple[Written, Place]]:
        """Return each literal's weight, from lines of this `form`. A final 0 may be left off."""
        given: dict[int, tuple[Written, Place]] = {}
        start = len(form.removesuffix(" 0").split()) - 2
        endings: tuple[list[str], ...] = ([], form.split()[start + 2 :])
        for words, place in self.lines(kind):
            if len(words) < start + 2 or words[start + 2 :] not in endings:
                raise Error(f"under `p {self.format}`, this line must read `{form}`.", place)
            literal, weight = self.literal(words[start], place), _weight(words[start + 1], place)
            earlier, _ = given.setdefault(literal, (weight, place))
            if earlier != weight and to_fraction(earlier) != to_fraction(weight):
                raise Error(f"{literal} already has a different weight.", place)
        return given

    def _cachet_weights(self) -> Weights:
        """Read Cachet's `w` lines. A weight p means p and 1 - p, and -1 means 1 and 1."""
        weights: Weights = dict.fromkeys(range(1, self.variables + 1), (0.5, 0.5))
        given = self._literal_weights("W_LINES", "w VARIABLE WEIGHT")
        for literal, (weight, place) in given.items():
            if weight != -1 and not 0 <= weight <= 1:
                raise Error("a `w` weight is from 0 to 1, or -1 for no weight.", place)
            pair = (1.0, 1.0) if weight == -1 else (weight, 1 - to_fraction(weight))
            weights[self.variable(str(literal), place)] = pair
        return weights

    def _competition_weights(self) -> Weights:
        """Read the `c p weight` lines that the competition has used since 2021."""
        given = self._literal_weights("WEIGHTS", "c p weight LITERAL WEIGHT 0")
        weights: Weights = {}
        warnings: dict[str, Place] = {}  # Each is given once, at the first line that earns it.
        for literal, (weight, place) in given.items():
            if abs(literal) in weights:
                continue
            if -literal in given:
                other = given[-literal][0]
            elif 0 < weight <= 1:
                other = 1 - to_fraction(weight)
                message = "a weight w has no opposite, which is taken to be 1 - w."
                warnings.setdefault(message, place)
            else:
                raise Error(f"with this weight for {literal}, {-literal} needs one too.", place)
            weights[abs(literal)] = pair = (weight, other) if literal > 0 else (other, weight)
            if 0 in pair:
                warnings.setdefault("a weight of 0 rules its literal out.", place)
            if pair != (1, 1) and (max(pair) > 1 or to_fraction(weight) + to_fraction(other) > 1):
                warnings.setdefault("weights exceed 1, alone or as a pair; they are kept.", place)
        for message, place in warnings.items():
            warn(message, place)
        return weights
