"""Read names, states and arithmetic from a parse tree."""

import itertools
import math
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple, Protocol

from lark import Token

from pgm.language.arithmetic import FUNCTIONS, Calculation, Rounded, as_written, evaluate, leaves
from pgm.language.names import INTEGER, did_you_mean, quote, unquoted
from pgm.language.numbers import Written, read_number
from pgm.language.reading.trees import (
    Node,
    first_token,
    grouped,
    is_range,
    is_signed,
    kind,
    last_token,
    parts,
    ungrouped,
)
from pgm.language.syntax import MAX_STATES, MAX_VARIABLES, Expression, Formula, Word
from pgm.text.edits import Hint, replacement
from pgm.text.errors import Error, Mismatch, Place, Source, TooLarge, listing, nearest
from pgm_solvers.ir.arithmetic import to_fraction

MAX_NESTING = 100
"""The greatest depth to which a formula, arithmetic or loops may be nested."""
MAX_UNROLLED = 5_000_000
"""The most items that all the loops and ranges of a text may expand to."""
TOO_MANY_ITEMS = f"loops and ranges may expand to at most {MAX_UNROLLED:,} items in all."

_TOO_LONG = 10**15
_OPERATORS = {"sum": "+", "product": "*", "power": "^", "minus": "-", "reciprocal": "/"}
_LITERALS = ("NUMBER", "NUMERAL", "TRUE", "FALSE", "NAME", "LEAK")
_SYNONYMS = {"ln": "log", "logistic": "sigmoid", "expit": "sigmoid"}
"""The names that other languages have for our functions."""


class Numbers(Protocol):
    """The parameters that a text may use. A dictionary of them will do."""

    def get(self, name: str, /) -> Fraction | None: ...

    def __iter__(self) -> Iterator[str]: ...


class Linear(NamedTuple):
    """A whole number plus whole multiples of counters, as nearly every index is."""

    constant: int
    multiples: dict[str, int]

    def at(self, counters: dict[str, int]) -> int:
        """Return the value where the counters have these values."""
        total = self.constant
        for counter, multiple in self.multiples.items():
            total += multiple * counters[counter]
        return total


class TermReader:
    """A reader of the names and the numbers in one source.

    Its `counters` hold the values of the enclosing loops' variables, and its `local` those of the
    parameters that these loops define.
    """

    reads_a_query = False

    def __init__(self, source: Source, parameters: Numbers | None = None) -> None:
        self.source = source
        self.parameters: Numbers = {} if parameters is None else parameters
        self.counters: dict[str, int] = {}
        self.local: dict[str, Fraction] = {}
        self.clock: str | None = None  # the counter of the open loop that is being read, if any
        self.unrolled = 0  # how many items loops and ranges have made so far
        # A name in a loop, such as X[t-1], is taken apart only in the first pass.
        self._patterns: dict[int, tuple[str, Place, list[Linear]]] = {}
        self._linear: dict[int, Linear | None] = {}  # each index's form, by the id of its node
        # Each node is kept beside its tree, so that its id stays its own.
        self._bracketed: dict[int, tuple[Node, Node]] = {}

    def place(self, node: Node) -> Place:
        """Return the place of the node's first token."""
        return Place(self.source, first_token(node).start_pos or 0)

    def between(self, before: Node, after: Node) -> str:
        """Return the spaces and punctuation that stand between two nodes."""
        gap = self.source.text[last_token(before).end_pos : first_token(after).start_pos]
        return re.sub("#.*", "", gap) if "#" in gap else gap

    def fault(self, message: str, node: Node, otherwise: str = "") -> Error:
        """Return an error at the node, with the mend that its line calls for, or `otherwise`."""
        place = self.place(node)
        return Error(self._explained(message, place, otherwise), place)

    def _explained(self, fault: str, place: Place | None, otherwise: str) -> str:
        from pgm.language.reading.mends.choose import explained

        return explained(
            fault, place or Place(self.source, 0), otherwise, in_query=self.reads_a_query
        )

    def unroll(self, count: int, node: Node) -> None:
        """Account for the names, states and passes that ranges make, before making them."""
        self.unrolled += count
        if self.unrolled > MAX_UNROLLED:
            raise TooLarge(TOO_MANY_ITEMS, self.place(node))

    # Names and states

    def span(self, first: int, last: int, node: Node, most: int = MAX_VARIABLES) -> range:
        """Return the range first..last with both ends, unless it is empty or too long."""
        if last < first:
            raise Error(
                f"the range {first}..{last} is empty: it must run upwards.", self.place(node)
            )
        if last - first >= most:
            raise TooLarge(f"a range may have at most {most:,} members.", self.place(node))
        return range(first, last + 1)

    def names(self, node: Node) -> list[Word]:
        """Return the names that one name stands for, which are several if an index is a range."""
        if self.counters and id(node) in self._patterns:
            text, place, forms = self._patterns[id(node)]
            self.unroll(1, node)
            indices = [form.at(self.counters) for form in forms]
            if max(map(abs, indices)) < _TOO_LONG:
                return [Word(f"{text}[{','.join(map(str, indices))}]", place)]
        base, *subscripts = parts(node)
        assert isinstance(base, Token)
        text, place = base.value, Place(self.source, base.start_pos or 0)
        if base.type == "STRING":
            text = unquoted(text)
            if not text:
                raise Error("a name cannot be empty.", place)
        if not subscripts:
            return [Word(text, place)]
        if self.counters and not any(map(is_range, subscripts)):
            forms = [form for form in map(self._in_counters, subscripts) if form]
            if len(forms) == len(subscripts):
                self._patterns[id(node)] = text, place, forms
        axes = [
            self.span(self.index(parts(s)[0]), self.index(parts(s)[1]), s)
            if is_range(s)
            else (self.index(s),)
            for s in subscripts
        ]
        self.unroll(math.prod(map(len, axes)), node)
        return [Word(f"{text}[{','.join(map(str, at))}]", place) for at in itertools.product(*axes)]

    def all_names(self, nodes: list[Node]) -> list[Word]:
        return [word for node in nodes for word in self.names(node)]

    def links(self, chain: list[Node]) -> Iterator[tuple[Word, Word, str]]:
        """Yield the tail and the head of each link in A -> B <- C, with the kind of its arrow."""
        for at in range(1, len(chain), 2):
            left, right = self.names(chain[at - 1]), self.names(chain[at + 1])
            if len(left) > 1 and len(right) > 1:
                message = "only one end of an arc can be a range. Pair them with a for loop."
                raise Error(message, right[0].place)
            arrow = kind(chain[at])
            for a, b in itertools.product(left, right):
                yield (b, a, arrow) if arrow == "backward" else (a, b, arrow)

    def word(self, node: Node) -> Word:
        """Read one name, or one state."""
        if kind(node) == "name":
            if len(words := self.names(node)) > 1:
                raise Error("a range can only stand in a list of names.", words[0].place)
            return words[0]
        if kind(node) in _LITERALS:
            return Word(str(node), self.place(node), literal=True)
        if is_signed(node) and kind(number := parts(node)[1]) == "NUMBER":
            sign = "-" if kind(parts(node)[0]) == "MINUS" else ""
            return Word(f"{sign}{number}", self.place(number), literal=True)
        mend = "A name with spaces or punctuation goes in double quotes."
        raise self.fault("a state is a name or a number, and this is neither.", node, mend)

    def states(self, node: Node) -> list[Word]:
        """Read the members of {…}, or of a list."""
        words: list[Word] = []
        for part in parts(node):
            match kind(part):
                case "NUMBERS":
                    place = self.place(part)
                    words += [
                        Word(text.strip(), place, True) for text in str(part)[1:-1].split(",")
                    ]
                case "members":
                    words += self.states(part)
                case "range":
                    first, last = (self.index(end, "an end of a range") for end in parts(part))
                    span = self.span(first, last, part, MAX_STATES)
                    self.unroll(len(span), part)
                    place = self.place(part)
                    words += [Word(str(number), place, True) for number in span]
                case "name":
                    words += self.names(part)
                case _:
                    words.append(self.word(part))
        return words

    # Indices

    def index(self, node: Node, role: str = "an index") -> int:
        """Work out a whole number, with the counters as they stand."""
        if isinstance(node, Token) and INTEGER.fullmatch(node):
            return int(node)
        if form := self._in_counters(node):
            total = form.at(self.counters)
        else:
            number = self.constant(node, role)
            if number.denominator != 1:
                message = f"this cannot be {role}, since it is not a whole number."
                raise Error(message, self.place(node))
            total = number.numerator
        if abs(total) >= _TOO_LONG:
            raise Error(f"{role} may have at most 15 digits.", self.place(node))
        return total

    def _in_counters(self, node: Node) -> Linear | None:
        """Return an index's linear form, if it has one and all of its names are counters."""
        form = self.linear(node)
        return form if form and form.multiples.keys() <= self.counters.keys() else None

    def linear(self, node: Node) -> Linear | None:
        """Return an index in the form that is quick to work out in each pass, if it has one."""
        if id(node) not in self._linear:
            bound = self.counters, self.local, self.clock
            self.counters, self.local, self.clock = {}, {}, None
            try:
                self._linear[id(node)] = _linear(self.expression(node))
            except TooLarge:
                raise
            except Error:  # It may yet have a value in each pass.
                self._linear[id(node)] = None
            finally:
                self.counters, self.local, self.clock = bound
        return self._linear[id(node)]

    # Arithmetic

    def bracketed(self, arithmetic: Node) -> Node:
        """Return a flat run of arithmetic as a tree. Every pass of a loop gets the same one."""
        if id(arithmetic) not in self._bracketed:
            self._refuse_raised_point(arithmetic)
            self._bracketed[id(arithmetic)] = arithmetic, grouped(arithmetic)
        return self._bracketed[id(arithmetic)][1]

    def number_named(self, name: str) -> Fraction | None:
        """Return the value of the counter or the parameter of this name, if there is one."""
        if name in self.counters:
            return Fraction(self.counters[name])
        return self.local[name] if name in self.local else self.parameters.get(name)

    def number_for(self, word: Word) -> Fraction | None:
        """Do as `number_named` does, for a word whose value is about to be used."""
        if word.text == self.clock:
            raise Error(
                "the passes of a loop with no end share their tables, so its counter may stand "
                f"only in an index, as {self.clock} or {self.clock}-1 does. Give the loop an end.",
                word.place,
            )
        return self.number_named(word.text)

    def number(self, node: Node) -> Written:
        """Read a number, or work out arithmetic that uses no variable."""
        if kind(node) == "NUMBER":
            return read_number(str(node), self.place(node))
        return kept(self.constant(node))

    def constant(self, node: Node, role: str = "a number") -> Fraction:
        """Work out arithmetic that uses no variable. Errors say that it stands as `role`."""
        expression = self.expression(node)
        if isinstance(expression, Fraction):
            return expression
        leaf = next(leaves(expression))
        if not isinstance(leaf, Word):
            message = f"this is true or false, so it cannot be {role}."
            raise Error(self._explained(message, leaf.place, ""), leaf.place)
        fault = f"cannot be {role}: no parameter or loop has that name"
        if role == "an index" and (mend := self._mend_in_time(leaf)):
            raise Error(Hint(f"{quote(leaf.text)} {fault}. {mend}", mend), leaf.place)
        raise self.undefined(leaf, fault)

    def _mend_in_time(self, index: Word) -> str:
        """Return the advice for an unknown index that seems meant as a step, and else nothing."""
        if self.reads_a_query and index.text == "inf":
            return "For the long run, use stationary."
        if index.text != "t" or self.clock == "t":
            return ""
        if self.reads_a_query:
            return "A question is about particular steps, so write a number."
        if self.counters:
            return did_you_mean(quote(self.clock or list(self.counters)[-1]), "t", index.place)
        return "Put this within a loop, such as `for t in 1.. { … }`."

    def undefined(self, word: Word, fault: str, *others: str) -> Error:
        """Return the error for a name that stands for no number, with the likeliest mend."""
        guess = nearest(word.text, [*self.counters, *self.local, *self.parameters, *others])
        mend = did_you_mean(quote(guess), word.text, word.place) if guess else ""
        if word.text == "e":
            mend = "For a power of e, write exp(…)."
        if word.text.lower() in ("inf", "infinity"):
            mend = "A number must be finite. Write a very large one, such as 1e9."
        if self.clock and not mend and "an index" in fault:
            mend = f"This loop's counter is {quote(self.clock)}."
        mend = mend or f"To define it, write let {quote(word.text)} = …"
        return Mismatch(
            self._explained(f"{quote(word.text)} {fault}.", word.place, mend), word.place
        )

    def expression(self, node: Node, depth: int = 0) -> Expression:
        """Read arithmetic that lies within `depth` operators, and work out what is known of it."""
        node = ungrouped(node)
        if kind(node) == "arithmetic":
            self._refuse_plus_or_minus(node)
            node = ungrouped(self.bracketed(node))
        place = self.place(node)
        if depth > MAX_NESTING:
            raise TooLarge(f"arithmetic may be nested at most {MAX_NESTING} deep.", place)
        match kind(node):
            case "NUMBER":
                return to_fraction(read_number(str(node), place))
            case "percentage":
                return self._percentage(*parts(node))
            case "name":
                word = self.word(node)
                is_quoted = kind(parts(node)[0]) == "STRING"
                number = None if is_quoted else self.number_for(word)
                return word if number is None else number
            case "arithmetic":  # This was in parentheses, with only a plus before it.
                return self.expression(node, depth + 1)
            case "minus" | "reciprocal":
                operator, nodes = _OPERATORS[kind(node)], parts(node)[1:]
            case "sum" | "product" | "power":
                operator, nodes = _OPERATORS[kind(node)], parts(node)
            case "call":
                operator, nodes = self._function(node), parts(node)[1:]
            case _:
                return self.leaf(node, depth)
        operands = tuple(self.expression(operand, depth + 1) for operand in nodes)
        calculation = Calculation(operator, operands, place)
        if all(isinstance(operand, Fraction) for operand in operands):
            return evaluate(calculation, Fraction)  # type: ignore[no-any-return]
        return calculation

    def leaf(self, node: Node, depth: int) -> Formula:
        """Read an operand that is neither a number nor a name. This reader knows of none."""
        if isinstance(node, Token):
            product = re.fullmatch(r"([0-9.]+)([^\W0-9]\w*)", node)
            mend = ""
            if product and self.number_named(product[2]) is not None:
                mend = f"For a product, write {product[1]}*{product[2]}."
            if node.type in ("TRUE", "FALSE"):
                mend = f"Write {int(node.type == 'TRUE')}."
            raise self.fault(f"{node} is not a number.", node, mend)
        raise self.fault("a number belongs here.", node)

    def _refuse_plus_or_minus(self, arithmetic: Node) -> None:
        """Raise an error for 0.3 +- 0.1, which means a margin of error more often than 0.2."""
        for node in parts(arithmetic):
            if kind(node) == "PLUS" and self.source.text.startswith("+-", self.place(node).offset):
                raise Error("+- is no operator. Write one sign, + or -.", self.place(node))

    def _refuse_raised_point(self, arithmetic: Node) -> None:
        """Raise an error for 0·25, which is how British journals print 0.25."""
        run = parts(arithmetic)
        for left, dot, right in zip(run, run[1:], run[2:], strict=False):
            digits = first_token(right)
            is_between_numbers = kind(left) == digits.type == "NUMBER"
            if dot in ("·", "⋅") and is_between_numbers and self.between(left, right) == dot:
                message = (
                    f"this dot could be a decimal point or a product. For a decimal, write "
                    f"`{left}.{digits}` in place of `{left}{dot}{digits}`. For a product, use *."
                )
                start, end = self.place(left).offset, digits.end_pos or 0
                mends = (replacement(start, end, f"{left}{sign}{digits}") for sign in ".*")
                raise Error(Hint(message, *mends), self.place(dot))

    def _percentage(self, number: Node, sign: Node) -> Fraction:
        value = to_fraction(read_number(str(number), self.place(number)))
        # What looks like a probability and then a comment, as in TeX, is not taken for either.
        if value <= 1 and self.place(sign).offset > self.place(number).offset + len(str(number)):
            message = f"for a percentage, write {number}% with no space. A comment begins with #."
            raise Error(message, self.place(sign))
        return value / 100

    def _function(self, call: Node) -> str:
        """Return the name of the function that is called, once its arguments have been counted."""
        word, *arguments = parts(call)
        name = str(word)
        if name not in FUNCTIONS:
            guess = _SYNONYMS.get(name) or nearest(name, self.callable_names())
            mend = f"The functions are {listing(FUNCTIONS)}."
            if guess:
                mend = did_you_mean(guess, name, self.place(word))
            if guess == name:
                raise Error(
                    f"{name}(…) is a whole row, and cannot be part of one.", self.place(word)
                )
            if self.number_named(name) is not None:
                mend = f"For a product, write {name}*(…)."
            raise self.fault(f"no function named {name}.", word, mend)
        if (name in ("min", "max")) != (len(arguments) > 1):
            needed = "one number" if len(arguments) > 1 else "two or more numbers"
            raise self.fault(f"{name} takes {needed}.", word)
        return name

    def callable_names(self) -> list[str]:
        """Return the words that may stand before a parenthesis."""
        return list(FUNCTIONS)


def kept(number: Fraction) -> Written:
    """Return a result as statements hold it. One that is rounded goes on saying so."""
    return number if isinstance(number, Rounded) else as_written(number)


def _linear(expression: Expression) -> Linear | None:
    """Return the expression as a whole number plus whole multiples of its names, if it is one."""
    if isinstance(expression, Fraction):
        return Linear(expression.numerator, {}) if expression.denominator == 1 else None
    if isinstance(expression, Word):
        return Linear(0, {expression.text: 1})
    if not isinstance(expression, Calculation) or expression.operator not in ("+", "-", "*"):
        return None
    forms = [form for form in map(_linear, expression.operands) if form is not None]
    if len(forms) < len(expression.operands):
        return None
    scale = -1 if expression.operator == "-" else 1
    if expression.operator == "*":
        scale = math.prod(form.constant for form in forms if not form.multiples)
        forms = [form for form in forms if form.multiples]
        if len(forms) > 1:
            return None
    multiples: dict[str, int] = {}
    for form in forms:
        for name, multiple in form.multiples.items():
            multiples[name] = multiples.get(name, 0) + scale * multiple
    return Linear(scale * sum(form.constant for form in forms), multiples)
