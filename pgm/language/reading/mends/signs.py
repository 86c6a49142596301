"""Hints for signs and words that other notations have, wherever in a statement they stand.

Each function takes the line with the fault, and returns a hint or "".
"""

import re
import unicodedata

from pgm.language.reading.mends.line import NAME, NUMBER, STRING, Line, P
from pgm.text.edits import Hint

_WORD = r"[^\W\d_]++(?:['’-][^\W\d_]++)*+"
_NEVER_A_REMARK = (
    "(if|when|given|otherwise|else|unless|not|and|or|times|minus|plus|less|over|divided|squared"
    r"|per|percent|in (a|one|ten)|out of|to the|for \w+ in|var|arcs|define|constraint)\b"
)
"""How text begins that goes on with a number's meaning, or is a statement."""
_INFINITY = r"[-+]?(?i:infinity|inf|∞)"
_ENDS = rf"([\[(])\s*(-?{NUMBER}|{_INFINITY})\s*,\s*(-?{NUMBER}|{_INFINITY})\s*([\])])"
"""An interval, with a group for each bracket and each end."""


def other_brackets(line: Line) -> str:
    """Mend P[Rain], Pr{Rain}, Prob(Rain)."""
    inside = r"(?!\d)((?:[^\[\]{}]|\[[^\[\]]*+\])++)"
    new = line.rewritten(rf"\b(?:P|Pr|Prob|ℙ)[\[{{]{inside}[\]}}]", r"P(\1)")
    new = new or line.rewritten(r"\b(?:(?i:prob|probability|cp[dt])|PR|pr|ℙ)\s*\(", "P(")
    return new and Hint(f"A probability is P(…), with round brackets. Write {new}.", new)


def given_as_a_word(line: Line) -> str:
    """Mend P(Wet given Rain)."""
    new = line.rewritten(rf"({P}[^|()]*?[^\s(,]) (?:given|if) ([^|()]++\))", r"\1 | \2")
    return new and Hint(f'A bar stands for "given". Write {new}.', new)


def complement(line: Line) -> str:
    """Mend P(Rain'), P(Rain^c)."""
    new = line.rewritten(rf"(?<!['‘])({NAME})(?:['’′]|\^[cC])(?=\s*[,|)∩∪&]| and | or )", r"not \1")
    return new and Hint(
        f"For the complement, write {new}. As a name, it goes in double quotes.", new
    )


def no_for_not(line: Line) -> str:
    """Mend P(Positive | no Disease)."""

    def negated(found: re.Match[str]) -> str:
        return f"not {found[1]}" if line.outline.has_name(found[1]) else ""

    new = line.rewritten(rf"(?<![=\w])(?<!= )(?:[Nn]o|NOT|Not|non) ({NAME})(?=\s*[,|)])", negated)
    return new and Hint(f"For the complement, write {new}.", new)


def interval(line: Line) -> str:
    """Mend P(Age in [18, 65))."""

    def chain(found: re.Match[str]) -> str:
        name, opening, low, high, closing = found.groups()
        above, below = ("<=" if bracket in "[]" else "<" for bracket in (opening, closing))
        if re.fullmatch(_INFINITY, high):
            return f"{name} {above.replace('<', '>')} {low}"
        lower = "" if re.fullmatch(_INFINITY, low) else f"{low} {above} "
        return f"{lower}{name} {below} {high}"

    new = line.rewritten(rf"(?<![\w\]])({NAME}) ?(?:in|∈) ?{_ENDS}", chain)
    if not new or re.search(r"\b(var|for)\b", line.code):
        return ""
    return Hint(f"States go in braces. For all the numbers between two ends, write {new}.", new)


def range_as_state(line: Line) -> str:
    """Mend P(Ill | Age) = [0,18): 0.1  [18,inf): 0.2."""

    def quoted(found: re.Match[str]) -> str:
        before, after = line.code[: found.start()], line.code[found.end() :].strip()
        brackets = found[1] + found[4]
        if not after or re.search(r"(?::|\bin|∈)\s*$", before):
            return ""
        # With a pair of brackets, it is more often a list, or the states of two parents.
        is_label = (
            brackets == "[]" and after[0] == ":" and ["ranges"] in line.outline.states.values()
        )
        is_range = brackets in ("[)", "(]") or re.search(_INFINITY, found[0]) or is_label
        return f'"{found[0]}"' if is_range else ""

    new = line.rewritten(rf"(?<![\w\]]){_ENDS}", quoted)
    return new and Hint(f"A range that names a state goes in double quotes. Write {new}.", new)


def superscript(line: Line) -> str:
    """Mend P(Both) = p²."""

    def power(found: re.Match[str]) -> str:
        exponent = unicodedata.normalize("NFKC", found[2]).replace("−", "-")
        # Some books name states in this way, as d⁰ and d¹.
        if exponent in "01" or line.outline.has_name(found[0]) or line.outline.is_state(found[0]):
            return ""
        exponent = exponent if re.fullmatch(r"-?\d+|\w", exponent) else f"({exponent})"
        return f"{found[1]}^{exponent}{_times(found)}"

    new = line.rewritten(r"((?<![\w.])[\w.]+?|[)\]])([⁰¹²³⁴-⁹⁺⁻ⁿⁱᵏ]++)(?![\d.])", power)
    return new and Hint(f"For a power, write {new}.", new)


def vulgar_fraction(line: Line) -> str:
    """Mend P(Heads) = ½."""

    def fraction(found: re.Match[str]) -> str:
        if " " in found[0] or line.outline.has_name(found[0]) or found[0] in line.outline.owners:
            return ""  # 1 ½ could be one number or two.
        text = unicodedata.normalize("NFKC", found[2]).replace("\N{FRACTION SLASH}", "/")
        before, after = line.code[: found.start()].strip(), line.code[found.end() :].strip()
        if found[1]:
            text = f"({found[1]} + {text})"
        elif before.endswith(("^", "/", "÷")) or re.match("[\\^⁰¹²³⁴-⁹⁻]", after):
            text = f"({text})"
        return text + _times(found)

    new = line.rewritten(r"(?<![\w.])(\d++ ?)?([¼-¾⅐-⅞])(?![\d.])", fraction)
    return new and Hint(f"For a fraction, write {new}.", new)


def _times(found: re.Match[str]) -> str:
    """Return a star if a factor follows the match with no sign between, as in ½p."""
    following = found.string[found.end() :][:1]
    return "*" if following.isalpha() or following == "(" else ""


def subscript(line: Line) -> str:
    """Mend P(R_t | R_{t-1}), in a loop over t."""
    families = []

    def index(found: re.Match[str]) -> str:
        outline, name = line.outline, found[0]
        is_parameter = name in outline.parameters and name not in outline.tabled | outline.given
        if found[3] and (found[3] not in outline.counters or is_parameter):
            return ""
        families.append(found[1])
        return f"{found[1]}[{found[2] or found[3]}]"

    new = line.rewritten(r"\b([^\W\d]\w*)_(?:\{([-+\w, ]++)\}|([^\W_]++)\b)", index)
    fixed = new and re.search(rf"\b({'|'.join(families)})_(\d+)\b", line.outline.code)
    too = f" Likewise, {fixed[0]} becomes {fixed[1]}[{fixed[2]}]." if fixed else ""
    return new and Hint(f"An index goes in square brackets. Write {new}.{too}", new)


def thousands(line: Line) -> str:
    """Mend let people = 1,000."""
    starts = [found.end() for found in re.finditer(r"[=:*]\s*", line.code)]
    if not (found := line.statement(r"[1-9]\d{0,2}(?:,\d{3})++(?!\w|,\d|\s*:)(?:\.\d+)?", starts)):
        return ""
    new = line.replacing(found, found[0].replace(",", ""))
    could_be_decimal = found[0].count(",") == 1 and "." not in found[0]
    with_point = found[0].replace(",", ".")
    decimal = f", or for decimals `{with_point}`" if could_be_decimal else ""
    other = line.replacing(found, with_point) if could_be_decimal else ""
    return Hint(f"A number has no commas. For thousands, write {new}{decimal}.", new, other)


def decimal_comma(line: Line) -> str:
    """Mend P(Rain) = 0,25."""
    outside = r"(?<![\w.,{])(?<!\w[\[(])(?!(?<=\[)\d+,\d+[\])])"  # of an index, a call or [0,1]
    new = line.rewritten(
        rf"{outside}(?![1-9]\d*,\d{{3}}\b)(\d++),(\d++)(?![\w.]|,\d|\s*:)", r"\1.\2"
    )
    rule = "Write decimals with a point, not a comma, and a list in brackets."
    return new and Hint(f"{rule} For decimals, write {new}.", new)


def implied_product(line: Line) -> str:
    """Mend P(Flip) = 1 - 2ε. After / or ^ there are two readings: books write 1/2σ for 1/(2σ)."""

    def product(found: re.Match[str], *, binds_tightly: bool) -> str:
        number, name, power = found.groups("")
        if not line.outline.has_name(name) or number + name in line.outline.owners:
            return ""
        follows_a_sign = line.code[: found.start()].rstrip().endswith(("/", "^"))
        text = f"{number}*{name}{power}"
        return f"({text})" if binds_tightly and follows_a_sign else text

    pattern = (
        r"(?<![\w.])([\d.]++)(?![eE]\b|[eE]\d)([^\W\d]\w*+)(?!\s*:)"
        r"(\s*\^\s*(?:\d++(?![\w.])|\([^()]*+\)))?"
    )
    tight = line.rewritten(pattern, lambda found: product(found, binds_tightly=True))
    loose = line.rewritten(pattern, lambda found: product(found, binds_tightly=False))
    if tight == loose:
        return tight and Hint(f"For a product, write {tight}.", tight)
    words = f"For a product, write {tight}. If only the number follows the / or ^, write {loose}."
    return Hint(words, tight, loose)


def ellipsis(line: Line) -> str:
    """Mend Die in {1, ..., 6}."""

    def span(found: re.Match[str]) -> str:
        *first, last = map(int, re.findall(r"-?\d+", found[0]))
        return (
            f"{{{first[0]}..{last}}}" if first == [*range(first[0], first[0] + len(first))] else ""
        )

    new = line.rewritten(r"\{(?:\s*-?\d{1,9}\s*,)++\s*(?:\.\.\.?|…)[\s,]*+-?\d{1,9}\s*\}", span)
    return new and Hint(f"A range has two dots. Write {new}.", new)


def name_with_spaces(line: Line) -> str:
    """Mend var Bus in {early, on time, late}."""
    words = rf"(?!\w+ (?:in|and|or|xor)\b){NAME}(?: (?!(?:in|and|or|xor)\b)\w++)++"

    def declared(found: re.Match[str]) -> str:
        return f'"{found[0]}"' if f'"{found[0]}"' in line.outline.owners else ""

    if new := line.rewritten(words, declared):
        return Hint(f"A name with spaces goes in double quotes. Write {new}.", new)
    if not re.search(r"(?:\bin|∈)\s*\{[^{}]*$", line.code[: line.at]):
        return ""
    state = rf"(?:{STRING}|[-+]?\w++)"
    listed = rf"\{{\s*{state}(?:[\s;]++{state})++\s*\}}"
    if new := line.rewritten(listed, lambda m: f"{{{', '.join(re.findall(state, m[0]))}}}"):
        return Hint(f"Put commas between the states. Write {new}.", new)
    new = line.rewritten(rf"{words}(?=\s*[,}}])", r'"\g<0>"')
    return new and Hint(
        f"Add a comma, or for one name with spaces in double quotes, write {new}.", new
    )


def other_comment(line: Line) -> str:
    """Mend P(Rain) = 0.2  // in May."""

    def comment(found: re.Match[str]) -> str:
        before, words = line.code[: found.start()], found[1].removesuffix("*/").strip()
        number = re.search(r"(?<![\w.])(\d+\.?\d*|\.\d+)( *)$", before)
        if found[0][0] == "%" and number and (float(number[1]) > 1 or not number[2]):
            return ""  # This is a percentage.
        is_arithmetic = before.strip() and (not words[:1].isalpha() or _is_value(line, words))
        if before.count("{") > before.count("}") and words.endswith("}"):
            return "" if is_arithmetic else f"}} # {words[:-1].strip()}"
        return "" if is_arithmetic else f"# {words}".strip()

    opener = r"(?<!%)%++|//++|/\*++(?!.*\*/.)|^\s*--|(?<=[\d%\]] )--"
    new = line.rewritten(rf"(?:{opener})(.*)", comment)
    return new and Hint(f"A comment begins with #. Write {new}.", new)


def remark(line: Line) -> str:
    """Mend P(Rain) = 0.2  (in a dry year)."""

    def comment(found: re.Match[str]) -> str:
        words, before = found[0].strip("()"), line.code[: found.start()]
        follows_a_value = re.search(rf"(?:(?<![\w.]){NUMBER}|[\]}}])\s+$", before)
        stands_alone = not before.strip() and not line.outline.is_state(words.split()[0])
        # Without parentheses, 0.9 of B and A implies B say something about the model.
        telling = re.findall(r"\w+", words)[: 1 if stands_alone else None]
        if words == found[0] and any(w.isdigit() or line.outline.has_name(w) for w in telling):
            return ""
        is_remark = (follows_a_value or stands_alone) and not _is_value(line, words)
        return f"# {found[0]}" if is_remark else ""

    new = line.rewritten(
        rf"(?:\({_WORD} [^()]*+\)|{_WORD},? {_WORD}[^=|{{}}]*+)$", comment, line.starts
    )
    return new and Hint(f"A comment begins with #. If this is only a remark, write {new}.", new)


def _is_value(line: Line, text: str) -> bool:
    """Return whether some words could be meant as arithmetic, a condition or a statement."""
    words = re.findall(r"\w+", text)
    if not words or re.match(_NEVER_A_REMARK, text):
        return True
    return all(word in line.outline.parameters or word.isdigit() for word in words[:1] + words[-1:])
