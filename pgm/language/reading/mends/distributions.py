"""Hints for distributions as books name them, whose arguments may not mean what ours do.

Each public function takes the line with the fault, and returns a hint or "".
"""

import re

from pgm.language.distributions import DISTRIBUTIONS
from pgm.language.reading.mends.line import NAME, Line, P, family, members
from pgm.text.edits import Hint, Mend, mends_in

_OURS = {
    "n": "normal", "𝒩": "normal", "norm": "normal", "gauss": "normal", "gaussian": "normal",
    "logn": "lognormal", "lognorm": "lognormal", "exp": "exponential", "expo": "exponential",
    "u": "uniform", "unif": "uniform", "ber": "bernoulli", "bern": "bernoulli",
    "b": "binomial", "bin": "binomial", "binom": "binomial",
    "po": "poisson", "poi": "poisson", "pois": "poisson", "geo": "geometric", "geom": "geometric",
}  # fmt: skip
"""Our name for each of those that books use."""
_GROUP = r"\((?:[^()]|\([^()]*+\))*+\)"
_CALL = rf"(?P<name>\w++)\s*+\((?P<arguments>(?:[^()]|{_GROUP})*+)\)"
_ATOM = rf"[\d.]++|{NAME}|{_GROUP}"


def drawn_from(line: Line) -> str:
    """Mend Wet | Rain ~ Bernoulli(0.9)."""
    if not (found := line.statement(rf"({NAME}(?:\s*\|[^~∼()]*?)?)\s*[~∼]\s*{_CALL}")):
        return ""
    offer = _offer(line, found, f"P({found[1]}) = ")
    return Hint(f"A distribution follows P(…) =. {offer}", offer)


def other_name(line: Line) -> str:
    """Mend P(Heads) = Bin(3, 0.5), and P(Height) = normal(178, 7²)."""
    starts = [
        found.end() for found in re.finditer(r"(?:^|\)\s*=?|:|\btable \w+\s*=)\s*", line.code)
    ]
    if not (found := line.statement(rf"{_CALL}(?!\s*[-+*/^=:])", starts)):
        return ""
    typed, arguments = found["name"], members(found["arguments"])
    name = _OURS.get(typed.lower(), typed.lower())
    if name not in DISTRIBUTIONS or len(arguments) not in _counts(name) or typed == "exp":
        return ""
    if typed.lower() == name:  # The name is no fault, but 7² must not be mended to 7^2.
        is_meant = name.endswith("normal") and _with_carets(line, arguments[1]) != arguments[1]
    else:  # N(1 - p) may be a product, and Exp(-2) or a factor's Exp(2) is a power of e.
        headings = re.findall(rf"{P}|\bfactor\b", line.above)
        is_product = len(arguments) == 1 and typed in line.outline.parameters
        is_power = name == "exponential" and (arguments[0][0] == "-" or "factor" in headings[-1:])
        is_meant = not (is_product or is_power)
    return _offer(line, found) if is_meant else ""


def categorical(line: Line) -> str:
    """Mend P(Die) = Categorical(0.5, 0.3, 0.2)."""
    call = r"(?i:cat|categorical|discrete)\(\[?((?:[^()\[\]]|\([^()]*+\))++)\]?\)"
    if not (found := line.statement(rf"({P}\s*({NAME})[^()]*\)\s*=\s*){call}")):
        return ""
    heading, name, numbers = found.groups()
    new = line.replacing(found, f"{heading}[{numbers}]")
    if line.outline.states.get(family(name)):
        return Hint(f"A list gives each state its number, in order. Write {new}.", new)
    declaration = f"var {name} in {{1..{len(members(numbers))}}}"
    words = f"Declare `{declaration}`, and write {new}; check how the states are numbered."
    return Hint(words, line.declaring(declaration, new))


def _counts(name: str) -> range:
    """Return the numbers of arguments that one of our distributions can take."""
    most = len(DISTRIBUTIONS[name].arguments)
    return range(most - DISTRIBUTIONS[name].optional, most + 1)


def _offer(line: Line, found: re.Match[str], heading: str = "") -> str:
    """Say what to write for a distribution, in each of the ways that books mean it."""
    typed, given = found["name"], found["arguments"]
    name = _OURS.get(typed.lower(), typed.lower())
    name = name if name in DISTRIBUTIONS else typed

    def call(arguments: str) -> str:
        return line.replacing(found, f"{heading}{name}({arguments})")

    match name, members(given):
        case "normal" | "lognormal", [mean, spread]:
            scale = " of the logarithm" if name == "lognormal" else ""
            spread = _with_carets(line, spread)
            if root := re.fullmatch(rf"({_ATOM})\s*\^\s*2", spread):
                new = call(f"{mean}, {root[1]}")
                return Hint(f"Write {new}: it takes the standard deviation{scale}.", new)
            given = f"{mean}, {spread}"
            first, other = f"{spread} is the standard deviation{scale}", f"{mean}, sqrt({spread})"
            second = "it is the variance"
        case "exponential", [rate]:
            other = f"1/{rate}" if re.fullmatch(_ATOM, rate) else f"1/({rate})"
            first, second = f"{rate} is the rate", "it is the mean"
        case "geometric", [chance]:
            first, other = "it counts the trials, from 1", f"{chance}, 0"
            second = "it counts the failures, from 0"
        case _:
            return Hint(f"Write {call(given)}.", call(given))
    words = f"Write {call(given)} if {first}, or `{heading}{name}({other})` if {second}."
    return Hint(words, *_provided(first, call(given)), *_provided(second, call(other)))


def _provided(condition: str, new: str) -> list[Mend]:
    """Return the mends of some words, each with a title that says when it is the right one."""
    return [mend._replace(title=f"{mend.title} if {condition}") for mend in mends_in(new)]


def _with_carets(line: Line, text: str) -> str:
    """Return the text with x^2 for each x² or x**2, but leave a parameter that is named σ²."""

    def square(found: re.Match[str]) -> str:
        return found[0] if line.outline.has_name(found[0]) else f"{found[1]}^2"

    return re.sub(r"((?:[^\W\d]\w*?)?)(?:²|\*\*2\b)", square, text)
