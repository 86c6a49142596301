"""Hints for whole statements as books and other tools write them.

Each function takes the line with the fault, and returns a hint or "".
"""

import itertools
import re

from pgm.language.reading.mends.line import (
    END,
    NAME,
    NAMES,
    NUMBER,
    STATE,
    STRING,
    Line,
    P,
    family,
    members,
)
from pgm.text.edits import Hint
from pgm.text.errors import listing, nearest

FACTOR = r"(?:(?i:phi|psi|pot|potential|factor)|[φϕΦψΨfg])(?:[_\d]\w*+)?+"
"""The names that books give to factors."""
_ARROW = r"(?:<[-—–]++>|[-—–]++>|<[-—–]++|--++|[→←↔⟶—–]|(?<=\s)-(?=\s))"
_CONNECTIVE = r"\b(?:and|or|xor|not|exactly|at_least|at_most)\b|[⊕∧∨¬]"
_OPENERS = [
    "let", "var", "arcs", "define", "constraint", "factor", "table", "for", "latent", "decision",
    "utility",
]  # fmt: skip
_ELSEWHERE = {
    "variable": "var", "variables": "var", "node": "var", "nodes": "var", "const": "let",
    "param": "let", "parameter": "let", "def": "define", "edge": "arcs", "edges": "arcs",
    "hidden": "latent", "unobserved": "latent",
}  # fmt: skip


def declaration(line: Line) -> str:
    """Mend Sky: clear, grey, or Sky = {clear, grey}, or dom(Sky) = {clear, grey}."""
    domain = rf"(?i:val|vals|values|dom|domain|sp|states|range|ω)\s*\(\s*({NAME})\s*\)\s*=\s*"
    plain = rf"(?:var\s++|let\s++)?(?P<names>{NAMES})\s*(?:[=:∈]|in\b|(?=\{{))"
    subject = rf"(?P<domains>(?:{domain})++)|{plain}"
    state = rf"(?:{STRING}|[-+]?\w(?:[\w^ -]|\.\.|\.\d)*+)"
    listed = rf"{state}(?:\s*,\s*{state})*+"
    bare = rf"-?\d++\.\.\w++|{STATE}(?:\s*,\s*{STATE})++"

    def declared(found: re.Match[str]) -> str:
        names = members(found["names"] or "") or re.findall(domain, found["domains"])
        states = members(found["listed"] or found["bare"])
        states = states[0].split() if len(states) == 1 and '"' not in states[0] else states
        is_set = found["domains"] or found["open"] == "{" or found[0].startswith("var ")
        if found["names"] and not re.match(r"var |[^{]*(?:[=:∈]|in\b)", found[0]):
            return ""
        if not is_set and _could_be_numbers(line, names, states, is_row=":" in found[0]):
            return ""
        states = [f'"{s}"' if re.search(r'^[^"]+[ ^-]', s) else s for s in states]
        new = f"var {', '.join(names)} in {{{', '.join(states)}}}"
        return "" if found[0].startswith("var ") and re.search(r"(in|∈)\s*\{", found[0]) else new

    states = rf"(?P<open>[{{\[(<⟨])\s*(?P<listed>{listed})\s*[}}\])>⟩]|(?P<bare>{bare}){END}"
    starts = [*line.starts, *(found.end() for found in re.finditer(r"\},\s*", line.code))]
    new = line.rewritten(rf"(?:{subject})\s*(?:{states})(?!\s*:),?", declared, sorted(starts))
    return new and Hint(f"States are declared with var. Write {new}.", new)


def _could_be_numbers(line: Line, names: list[str], states: list[str], *, is_row: bool) -> bool:
    """Return whether the names and the states could as well be a row's labels and its numbers."""
    if is_row and any(map(line.outline.is_state, names)):
        return True
    if is_row and all(state.isdigit() for state in states):
        return sum(map(int, states)) == 1
    return any(state[0].isdigit() or state in line.outline.parameters for state in states)


def named_list(line: Line) -> str:
    """Mend prior = [0.2, 0.8]."""
    numbers = rf"[\[<⟨]|\(\s*{NUMBER}\s*,|\{{\s*{STATE}\s*:"
    if not (found := line.statement(rf"(?:let\s+)?(\w+)\s*=\s*((?:{numbers}).*?){END}")):
        return ""
    name, value = found.groups()
    own, shared = f"P({name}) = {value}", f"table {name} = {value}"
    if name in line.outline.states or name in line.outline.given:
        new = line.replacing(found, own)
        return Hint(f"A variable's table begins with P(…). Write {new}.", new)
    new = line.replacing(found, shared)
    words = f"A parameter is one number. To name a table, write {new}. A variable's own is {own}."
    return Hint(words, new, line.replacing(found, own))


def bare_arcs(line: Line) -> str:
    """Mend Rain -> Wet, or arcs A — B — C."""
    chain = rf"{NAME}(?:\s*{_ARROW}\s*{NAME})++"

    def plain(found: re.Match[str]) -> str:
        if re.fullmatch(NAME, found[0]):
            return found[0]
        if found[0] == "↔" or (found[0][0], found[0][-1]) == ("<", ">"):
            return "<->"
        return "->" if found[0][-1] in ">→⟶" else "<-" if found[0][0] in "<←" else "--"

    def arcs(found: re.Match[str]) -> str:
        if not line.outline.parameters.isdisjoint(re.findall(NAME, found[1])) and " - " in found[1]:
            return ""  # This is a subtraction.
        new = "arcs " + re.sub(f"{NAME}|{_ARROW}", plain, found[1])
        return "" if new == found[0] else new

    pattern = rf"(?:arcs\s++)?({chain}(?:\s*,\s*{chain})*+){END}"
    new = line.rewritten(pattern, arcs, line.starts)
    return new and Hint(
        f"Arcs follow the word arcs, with -> for a direction and -- for none. Write {new}.", new
    )


def definition(line: Line) -> str:
    """Mend Z = X and Y, or S = A + B, where these are variables."""
    formula = r"(?![{\[<⟨])(?:\{[^{}]*+\}|\.\.|[^:;{}|.])+?"
    if not (found := line.statement(rf"(?:let\s++)?({NAME})\s*:?=\s*+({formula}){END}")):
        return ""
    name, text = found.groups()
    words = [family(word) for word in re.findall(NAME, text)]
    variables = line.outline.variables.intersection(words)
    # In A = T and B = F, A is tested and not defined.
    is_test = words and line.outline.is_state(words[0]) and words[0] not in variables
    is_sum = variables and (re.search("[-+*<>=&!~]", text) or re.fullmatch(NAME, text))
    if name in line.outline.tabled or is_test or not (is_sum or re.search(_CONNECTIVE, text)):
        return ""
    new = line.replacing(found, f"define {name} = {text}")
    return Hint(f"A variable that follows from others needs the word define. Write {new}.", new)


def trailing_loop(line: Line) -> str:
    """Mend P(X=k) = k/10 for k = 1..4."""
    counter = r"(?:,?\s+for(?: all| each)?|,)\s+(?P<counter>\w+)\s*(?:=|in\b|∈)\s*"
    ends = r"(?P<first>-?\w+)(?:,\s*(?P<second>-?\d+))?[\s,]*(?:\.\.\.?|…)[\s,]*(?P<last>-?\w+)"
    pattern = rf"(?P<body>{P}(?:(?!{P}).)+?){counter}(?P<brace>\{{)?{ends}(?(brace)\}}){END}"
    if not (found := line.statement(pattern)):
        return ""
    body, name, first, second, last = found.group("body", "counter", "first", "second", "last")
    goes_by_ones = not second or (first.isdecimal() and int(second) == int(first) + 1)
    if not goes_by_ones or name not in re.findall(r"[^\W_]+", body):
        return ""
    new = line.replacing(found, f"for {name} in {first}..{last} {{ {body} }}")
    return Hint(f"A loop stands before what it repeats. Write {new}.", new)


def if_otherwise(line: Line) -> str:
    """Mend factor(A, B) = 4 if A = B, 1 otherwise."""
    value = r"[^\s,;=](?:[^,;=]*?[^\s,;=])?"
    rest = rf"[,;]?\s+(?:(?:else|otherwise)\s+(?P<last>{value})|(?P<other>{NUMBER}|\w+) otherwise)"

    def rows(found: re.Match[str]) -> str:
        test = found["test"]
        test = f"({test})" if re.search(r"\b(?:or|xor)\b|∨", test) else test
        return f"{test}: {found['value']}  else: {found['last'] or found['other']}"

    starts = [found.end() for found in re.finditer(r"\)\s*=\s*", line.code)]
    pattern = rf"(?>(?P<value>{value}),? if )(?>(?P<test>[^,;]+?){rest}{END})"
    new = line.rewritten(pattern, rows, starts)
    return new and Hint(f"A row is a case, a colon and a value. Write {new}.", new)


def decision(line: Line) -> str:
    """Mend decision Treat(Test), and decision Treat given Test."""
    new = line.rewritten(
        rf"decision\s+({NAME})(?:\s*\(([^()]+)\)|\s+(?:given|knows|knowing)\s+([^|]+)$)",
        lambda found: f"decision {found[1]} | {found[2] or found[3]}",
        line.starts,
    )
    return new and Hint(f"What a decision knows stands after a bar. Write {new}.", new)


def utility(line: Line) -> str:
    """Mend U(Act) = …, and utility(Act) = …, in a model that has a decision."""

    def heading(found: re.Match[str]) -> str:
        if found[1] in ("P", "p", "Pr", "factor"):
            return ""
        return f"utility {'U' if found[1] == 'utility' else found[1]}{found[2]}"

    if not re.search(rf"\bdecision\s+{NAME}", line.outline.code):
        return ""
    new = line.rewritten(rf"({NAME})(\([^()|]*\)\s*=.*)", heading, line.starts)
    return new and Hint(f"A utility begins with that word, and has a name. Write {new}.", new)


def named_factor(line: Line) -> str:
    """Mend phi1(A, B) = [30, 5, 1, 10]."""
    weights = rf"\s*[\[(<]?\s*({NUMBER}(?:[\s,;]++{NUMBER})++)\s*[\])>]?{END}"
    if not (found := line.statement(rf"(?!{P}|factor\b)(\w+)\s*\(({NAMES})\)\s*=(?:{weights})?")):
        return ""
    name, scope, numbers = found[1], members(found[2]), re.findall(NUMBER, found[3] or "")
    if any(map(line.outline.is_state, scope)):
        return ""
    heading = f"factor({', '.join(scope)}) ="
    is_factor = re.fullmatch(FACTOR, name) or nearest(name, ["factor"])
    opening = "" if is_factor else f"If {name} gives weights, it is a factor. "
    undeclared = [each for each in scope if family(each) not in line.outline.states]
    undeclared = [each for each in undeclared if family(each) not in line.outline.tabled]
    declaration = f"var {', '.join(undeclared)}" if undeclared else ""
    are_boolean = not any(line.outline.states.get(family(each)) for each in scope)
    if are_boolean and len(numbers) == 2 ** len(scope):
        # A table of weights is nearly always printed from false to true.
        cases = map("".join, itertools.product("FT", repeat=len(scope)))
        rows = " ".join(map("{}: {}".format, cases, numbers))
        declare = f"Declare `{declaration}`, and label" if undeclared else "Label"
        new = line.declaring(declaration, line.replacing(found, f"{heading} {rows}"))
        return Hint(f"{opening}{declare} each weight, as in {new}; check the order.", new)
    new = line.replacing(found, heading + found[0].partition("=")[2])
    if numbers and undeclared:
        return Hint(
            f"{opening}Declare the states of {listing(undeclared)} with var, and write {new}.", new
        )
    new = line.declaring(declaration, new)
    declare = f"Declare `{declaration}`, and write" if undeclared else "Write"
    return Hint(f"{opening}{declare} {new}.", new)


def joint(line: Line) -> str:
    """Mend P(A, B) = 0.1."""
    if not (found := line.statement(rf"{P}([^|()]*?(?:[,∩∧&]| and )[^|()]*)\)\s*=\s*(.*?){END}")):
        return ""
    events = members(re.sub("[∩∧&]| and ", ",", found[1]))
    product = rf"(?:\(?1\s*/\s*Z\)?|(?:{FACTOR}|P|p|Pr)\([^()]*+\)|[\s*·×⋅])++(?:/\s*Z)?"
    if re.fullmatch(product, line.code[found.start(2) :]):
        new = line.rewritten(".+", r"# \g<0>", [found.start()])
        return Hint(
            f"The joint is always the product of the tables, and needs no statement. Write {new}.",
            new,
        )
    fault = "A table is for one variable."
    for first, second in itertools.permutations(events, 2) if len(events) == 2 else ():
        prior = line.outline.priors.get(first.replace(" ", ""))
        if prior and re.fullmatch(NUMBER, found[2]):
            new = line.replacing(found, f"P({second} | {first}) = ({found[2]}) / ({prior})")
            return Hint(f"{fault} By the product rule, write {new}.", new)
    names = [(re.findall(NAME, event) or [event])[0] for event in events]
    # A factor beside another table of the same variables would count them twice.
    if names == events and line.outline.tabled.isdisjoint(map(family, names)):
        scope = ", ".join(names)
        if not re.fullmatch(NUMBER, found[2]):
            new = line.rewritten(rf"{P}[^()]*\)", lambda _: f"factor({scope})", [found.start()])
            words = f"{fault} For a whole joint table, declare `var {scope}`, and write {new}."
            return Hint(words, line.declaring(f"var {scope}", new))
    chain = [f"P({name} | {', '.join(names[:at])})" for at, name in enumerate(names) if at]
    tables = listing([f"P({names[0]})", *chain]) if names else "each its own"
    return f"{fault} Give {tables}, or the whole joint table as one factor(…)."


def misspelt_keyword(line: Line) -> str:
    """Mend vra Rain."""
    openers = _OPENERS
    if re.match(r"[^=(]*\{", line.code) and not re.search(r"\bin\b|∈", line.code):
        openers = [*openers, "style", "layout"]
    # Three words in a row are more likely a remark.
    rest = rf"(?:\s+(?!{NAME} {NAME}|{NAME}\s*:)(?:{NAME}|not\b|\()|\s*[({{]).*"
    if not (found := line.statement(rf"(?!{P}|factor\b)({NAME})({rest})")) or found[1] in openers:
        return ""
    if found[1] in ("style", "layout"):
        return ""
    guess = _ELSEWHERE.get(found[1].lower()) or nearest(found[1], openers)
    if not guess or found[1] in line.outline.parameters or line.outline.is_state(found[1]):
        return ""
    new = line.replacing(found, guess + found[2])
    return Hint(f"Did you mean {guess}? Write {new}.", new)
