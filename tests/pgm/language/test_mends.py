"""A file as people type it is read, or is mended by following its hints to the letter."""

import re
import tomllib
from fractions import Fraction
from pathlib import Path

import pytest
from running import cli

import pgm
from pgm.networks.building.texts.analysis import analyse
from pgm.text.edits import applied
from pgm.text.errors import Source

TYPED = tomllib.loads(Path(__file__).with_name("typed.toml").read_text(encoding="utf-8"))


def first_complaint(text):
    """The line and the words of the first error or warning, or None if there is neither."""
    try:
        pgm.parse(text)
    except pgm.Error as error:
        return error.place.line, error.message
    except pgm.InputWarning as warning:  # The tests turn warnings into exceptions.
        return int(str(warning).split(":")[1]), str(warning)
    return None


def like(example, row):
    """The row as the example would have it, or as it is if it has another shape."""
    word = r"[-+]?[\w.]+%?|\*"
    words = re.findall(word, row)
    if len(words) != len(re.findall(word, example)) or "P(" in row:
        return row
    return re.sub(word, lambda _: words.pop(0), example)


def followed(text, number, hint):
    """The text once a hint about the line of this number has been followed, with no thought."""
    lines, at = text.split("\n"), number - 1
    declaration = "".join(re.findall(r"[Dd]eclare `(.*?)`", hint))
    hint = re.sub(r"[Dd]eclare `.*?`", "", hint)
    if found := re.search(r"lines? (\d+)(?: to (\d+))? as `(.*?)`", hint):
        at = int(found[1]) - 1
        lines[at : int(found[2] or found[1])] = [found[3]]
    elif found := re.search(r"the heading as `(.*?)` and each row as `(.*?)`", hint):
        at = max(row for row in range(number) if re.search(r"\(|Θ", lines[row]))
        rows = [row for row in lines[at + 1 :] if "---" not in row or "ruled lines" not in hint]
        lines[at:] = [found[1], *(like(found[2], row) for row in rows)]
    elif found := re.search(r"`([^`]*)` in place of `([^`]*)`", hint):
        assert found[2] in lines[at]
        lines[at] = lines[at].replace(found[2], found[1], 1)
    elif found := re.search(r"In each row, write `(.*?)`", hint):
        first = max(row for row in range(at) if "P(" in lines[row]) + 1
        lines[first:] = [like(found[1], row) for row in lines[first:]]
    elif found := re.search(r"new variable named (\w+).* write `(.*?) = …`", hint):
        lines[at] = lines[at].replace(f"P({found[1]})", found[2])
    elif found := re.search(r"`(.*?)`", hint):
        lines[at] = found[1]
    elif found := re.search(r"named (\w+)\. Did you mean (\w+)\?", hint):
        lines[at] = lines[at].replace(found[1], found[2])
    else:
        assert declaration, f"this gives nothing to follow: {hint}"
    if declaration:
        opening = "".join(re.findall(r"^.*\bfor [^{]*\{", lines[at]))
        lines[at] = f"{opening}{declaration}\n{lines[at].removeprefix(opening)}"
    return "\n".join(lines)


def mended(text):
    """The model that the hints lead to, and the hints."""
    hints = []
    while complaint := first_complaint(text):
        hints.append(complaint[1])
        assert len(hints) < 12, hints
        text = followed(text, *complaint)
    return pgm.parse(text), hints


def fixed(text):
    """The model that an editor's quick fixes lead to, if the first is taken each time."""
    for _ in range(12):
        analysis = analyse(source := Source(text))
        faults = [each for each in analysis.diagnostics if "never used" not in each.message]
        if not faults:
            return pgm.parse(text)
        assert faults[0].mends, faults[0].message
        text = applied(source.text, faults[0].mends[0].edits)
    raise AssertionError(text)


def answer(model, question):
    event, _, given = question[2:-1].partition(" | ")
    return model.probability(event, given, exact=True)


@pytest.mark.parametrize("name", TYPED)
def test_a_typed_file_comes_to_its_answer(name):
    sample = TYPED[name]
    model, hints = mended(sample["text"])
    assert answer(model, sample["question"]) == Fraction(sample["answer"])
    assert len(hints) == sample["hints"]
    assert answer(fixed(sample["text"]), sample["question"]) == Fraction(sample["answer"])


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        (
            "markov-network",
            "Declare `var A, B`, and label each weight, as in "
            "`factor(A, B) = FF: 30 FT: 5 TF: 1 TT: 10`; check the order.",
        ),
        ("book-table", "Write the heading as `P(A | B, E) =` and each row as `t, t: .95`."),
        ("percentages", "Write `var Weather in {sunny, cloudy, rainy}`."),
    ],
)
def test_wording(name, hint):
    assert first_complaint(TYPED[name]["text"])[1].endswith(f". {hint}")


A = "P(A) = 0.2\n"
AB = A + "P(B) = 0.5\n"
W = "var W in {sun, rain}\nP(W) = [0.2, 0.8]\n"
AGE = "var Age in ranges(0, 18, 65, inf)\nP(Age) = [0.2, 0.5, 0.3]\n"
BEFORE = ["", "P(Z) = 0.5\n", "P(Z) = 0.5  ", "P(Y) = 0.5\nP(Z | Y) = T: 0.1  F: 0.2\n"]


@pytest.mark.parametrize("before", BEFORE)
@pytest.mark.parametrize(
    "text",
    [
        "S: a, b, c\nP(S) = uniform\nP(C | S) = a: 0.75  else: 0",
        "S = {a, b}\nP(S) = [0.25, 0.75]\ndefine C = S = a",
        "S: 1, 2, 3, 4\nP(S) = uniform\ndefine C = S = 1",
        "S ∈ {1..4}\nP(S) = uniform\ndefine C = S = 1",
        "S = {1, 2, ..., 4}\nP(S) = uniform\ndefine C = S = 1",
        "var S in 1..4\nP(S) = uniform\ndefine C = S = 1",
        "var S {a b c d}\nP(S) = uniform\ndefine C = S = a",
        "vra C\nP(C) = 0.25",
        "P(D) = 0.75\ndefne C = not D",
        "prior = [0.25, 0.75]\nP(C) = prior",
        "C = (0.25, 0.75)\nP(D | C) = T: 1  F: 0",
        "C ~ Bernoulli(0.25)",
        "D -> C\nP(D) = 0.5\nP(C | D) = T: 0.5  F: 0",
        "C -- D\nψ(C, D) = [3, 3, 1, 1]",
        "factor(C, D) = TT: 1  TF: 1  else: 3",
        "P(C, D) = TT: 1/8  TF: 1/8  FT: 3/8  FF: 3/8",
        "P[C] = 0.25",
        "Prob(C) = 0.25",
        "P(C') = 0.75",
        "P(C) = 0,25",
        "P(C) = 0.25 // one in four",
        "P(C) = 0.25 % one in four",
        "P(C) = 25% of all people",
        "/* a coin */\nP(C) = 0.25",
        "The coin, from the book\nP(C) = 0.25",
        "P(C) = 0.5²",
        "P(C) = 1/2²",
        "P(C) = 2⁻²",
        "let p = 0.5  P(C) = p²",
        "let p = 0.5  P(C) = (1 - p)²",
        "let p = 0.5  let q = 1  P(C) = p²q",
        "let σ² = 1  let p = 0.5  P(C) = σ² * p²",
        "P(C) = ¼",
        "P(C) = bernoulli(¼)",
        "P(C) = ½²",
        "P(C) = (1/16)^½",
        "let p = 0.5  P(C) = ½p",
        "let n = 2½  P(C) = n/10",
        "let n = 1,000  P(C) = 250/n",
        "let n = 1,000,000  P(C) = 250000/n",
        "var C  factor(C) = T: 1,000  F: 3000",
        "var X in {1..4}\nP(X=k) = k/10 for k = 1..4\nP(C | X) = 1: 1  2: 0.75  else: 0",
        "var X in {1..4}\nP(X=k) = 1/4, k = 1, 2, ..., 4\ndefine C = X = 1",
        "var X in {1..4}\nP(X=k) = 1/4 for k in {1..4}\ndefine C = X = 1",
        "P(R[0]) = 1\nfor t in 1..2 { P(R_t | R_{t-1}) = T: 0.5  F: 0 }\ndefine C = R[2]",
        "for t in 1..2 { P(R_t) = 0.5 }\ndefine C = R[1] and R[2]",
        "for t in 1..2 { P(R[t]) = 0.25\nP(U[t] | R_t) = T: 1  F: 0 }\ndefine C = U[2]",
        "P(A) = 0.25  P(B) = 0\nC = A ⊕ B",
        "P(A) = 0.5  P(B) = 0.5\nC = A and B",
        "P(A) = 0.5  P(B) = 0.5\nD = (A or B)\nC = not D",
        "var A, B in {0..1}  P(A) = uniform  P(B) = uniform\nS = A + B\nC = S > 1",
        "P(N) = uniform(1, 4)\ndefine C = N = 1",
        "N ~ U(1, 4)\ndefine C = N = 1",
        "for t in 1..2 { X[t] ~ Bernoulli(0.5) }\ndefine C = X[1] and X[2]",
        "for t in 1..2 { X[t]: a, b  P(X[t]) = uniform }\ndefine C = X[1] = a and X[2] = a",
        "for t in 1..2 { P[X[t]] = 0,5 // a coin }\ndefine C = X[1] and X[2]",
        "for t in 1..1 { phi(X[t], X[t+1]) = [1, 2, 2, 15] }\ndefine C = not (X[1] and X[2])",
    ],
)
@pytest.mark.filterwarnings("ignore:.*the parameter . is never used")  # as p is not, by p²
def test_a_statement_is_mended_wherever_it_stands(before, text):
    model, hints = mended(before + text)
    assert hints
    assert model.probability("C", exact=True) == Fraction(1, 4)
    assert fixed(before + text).probability("C", exact=True) == Fraction(1, 4)


@pytest.mark.parametrize(
    "text",
    [
        A + "P(C | A)\nT 0.9\nF 0.1",
        A + "P(C | A) =\n  T = 0.9\n  F = 0.1",
        A + "P(C | A) = T -> 0.9, F -> 0.1",
        A + "P(C | A) = A=T → 0.9, A=F → 0.1",
        A + "P(C | A) =\n  1 0.9\n  0 0.1",
        A + "P(C | A) = 0.9 if A else 0.1",
        A + "P(C | A) = [0.9, 0.1, 0.1, 0.9]",
        A + "P(C given A) = 0.9\nP(C given A^c) = 0.1",
        A + "P(A and C) = 0.18\nP(C | not A) = 0.1",
        A + "C | A ~ Bernoulli(0.1 + 0.8A)",
        A + "A | P(¬C)\nt | .1\nf | .9",
        A + "| A | P(C) |\n|---|---|\n| F | 10% |\n| T | 90% |",
        A + "A C P(C|A)\n+a +c 0.9\n-a -c 0.9",
        A + "P(C | A)\n-c -a 0.9\n+c +a 0.9",
        AB + "P(C | A, B) =\nT T | 0.9\nT F | 0.9\nF * | 0.1",
        AB + "B & A & P(C | A, B) \\\\\nt & t & .9 \\\\\nt & f & .1\nf & t & .9\nf & f & .1",
        AB + "P(C | A, B)\n     A=F,B=F A=F,B=T A=T,B=F A=T,B=T\nC=T  .1  .1  .9  .9",
        AGE + "P(C | Age) = [0,18): .9 [18,65): .1 [65,inf): .1",
        AGE + "P(C | Age) =\n  [0, 18): .9\n  [18,65): .1\n  [65, ∞): .1",
        AGE + "P(C | Age=[0,18)) = .9\nP(C | Age in [18, inf)) = .1",
        W + "P(C | W) =\n  sun -> [0.9, 0.1]\n  rain -> [0.1, 0.9]",
        W + "P(C | W)\n       C=F  C=T\nsun    0.1  0.9\nrain   0.9  0.1",
        W + "P(C | W)\n     rain  sun\nC=F  0.9   0.1\nC=T  0.1   0.9",
        "W | P(W)\nsun | .2\nrain | .8\nW | P(C)\nsun | .9\nrain | .1",
        "W C P(W, C)\nsun T .18\nsun F .02\nrain T .08\nrain F .72",
        "f(A=1, C=1) = 18  f(A=1, C=0) = 2\nf(A=0, C=1) = 8  f(A=0, C=0) = 72",
    ],
)
def test_a_table_is_mended_however_it_is_laid_out(text):
    model, hints = mended(text)
    assert hints
    assert model.probability("C", exact=True) == Fraction(26, 100)
    assert fixed(text).probability("C", exact=True) == Fraction(26, 100)


@pytest.mark.parametrize(
    "text",
    [
        "let q = 0.5  P(A) = 0.5 q",
        "let q = 0.5  P(A) = 0.5 times q",
        "let q = 0.5  P(A) = 1 -- q",
        "let q = 0.5  P(A) = 0.25 // q",
        "P(A) = 1 // 2",
        "P(A) = 10 %%",
        "P(A) = 20 per cent",
        "P(A) = 1 in a hundred",
        "P(A) = 1 out of 4",
        A + "P(B) = 0.9 of A",
        AB + "A implies B",
        "let p = 1 ½",
        "P(A) = Exp(-2)",
        "var A  factor(A) = T: Exp(2)  F: 1",
        "let N = 0.5  P(A) = N(1 - N)",
        "let b = 0.5  P(A) = b(1 - b)",
        "P(A) = [0.2, 0.8)",
        "var X in {1..7}  P(X=k) = k/16 for k = 1, 3, ..., 7",
        A + "P(B | A) =\nT: p, q\nF: q, p",
        A + "P(A, B) = TT: .1  TF: .1  FT: .4  FF: .4",
        A + "A | P(b) | P(c)\nt | .6 | .4\nf | .4 | .6",
        AB + "A | P(C | A, B)\nt | .6\nf | .4",
        "var A, B in {x, y}\nP(B | A)\n    x   y\nx  .1  .9\ny  .3  .7",
        "var A, B in {x, y}\nphi(x, y) = 3",
        "S = {2, 4, ..., 10}",
        "for t in 1..3 { P(X[t]) = p[s] }",
    ],
)
def test_no_text_is_offered_where_the_meaning_is_in_doubt(text):
    assert "`" not in first_complaint(text)[1]


@pytest.mark.parametrize(
    ("name", "right", "typo"),
    [
        ("implied-product", "1-ε, F: ε", "1-ε, F ε"),
        ("arrows-in-rows", "= 1 - q", "= 1 -- q"),
        ("bare-states", "0.1, 0.35, 0.55", "0.45, 0.55"),
        ("negations", "= .15", "= 0,5"),
        ("negations", "= .4", "= O.5"),
        ("spaced-percentages", "= 2 %", "= 10 %%"),
        ("implied-product", "1-ε, F: ε", "1-ε, F: ε, T: 0.5"),
        ("negations", "= .02", "= 0. 02"),
        ("negations", "= .15", "= 0.1.5"),
        ("spaced-percentages", "= 6 %", "= 6"),
        ("implied-product", "1-ε, F: ε", "1 ε, F: ε"),
        ("arrows-in-rows", "5e-2", "5e-"),
        ("specificity", "1/250", "1/2 50"),
        ("zeros-and-ones", "= 0.3", "= 0-3"),
        ("negations", "¬Frost, Old", "¬¬Frost, Old"),
    ],
)
def test_a_typo_in_a_sound_file_is_an_error_on_its_line(name, right, typo):
    text = TYPED[name]["text"]
    while complaint := first_complaint(text):
        text = followed(text, *complaint)
    with pytest.raises(pgm.Error) as caught:
        pgm.parse(text.replace(right, typo, 1))
    assert caught.value.place.line == text[: text.index(right)].count("\n") + 1


LINE = "var X in ranges(-inf, 0, 1, 3, inf)\nlet s = 2  let v² = 4  P(Y) = s/v²\n"
COUNT = "var X in {0..40}\n"


@pytest.mark.parametrize("opening", ["X ~ ", "P(X) = "])
@pytest.mark.parametrize(
    ("states", "typed", "readings"),
    [
        (LINE, "N(1, 2^2)", ["normal(1, 2)"]),
        (LINE, "N(1, s²)", ["normal(1, 2)"]),
        (LINE, "Normal(1, 2²)", ["normal(1, 2)"]),
        (LINE, "N(min(1, 2), (s + 1)^2)", ["normal(1, 3)"]),
        (LINE, "N(1, 4)", ["normal(1, 4)", "normal(1, 2)"]),
        (LINE, "gaussian(1, v²)", ["normal(1, 4)", "normal(1, 2)"]),
        (LINE, "normal(1, 4*s²)", ["normal(1, 16)", "normal(1, 4)"]),
        (LINE, "N(1, 4s^2)", ["normal(1, 16)", "normal(1, 4)"]),
        (LINE, "LogN(0, 4)", ["lognormal(0, 4)", "lognormal(0, 2)"]),
        (LINE, "Exp(2)", ["exponential(2)", "exponential(0.5)"]),
        (LINE, "Exp(1/2)", ["exponential(0.5)", "exponential(2)"]),
        (LINE, "U(0, 2)", ["uniform(0, 2)"]),
        (COUNT, "Bin(3, 0.5)", ["binomial(3, 0.5)"]),
        (COUNT, "Po(2)", ["poisson(2)"]),
        (COUNT.replace("0..", "1.."), "Geo(0.999)", ["geometric(0.999)", "geometric(0.999, 0)"]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*lies outside the states")
def test_each_reading_of_a_distribution_is_offered(opening, states, typed, readings):
    hint = first_complaint(states + opening + typed)[1]
    offers = re.findall(r"`(?:P\(X\) = )?(.*?)`(?: in place of `.*?`)?", hint)
    for offer, reading in zip(offers, readings, strict=True):
        model, _ = mended(f"{states}P(X) = {offer}")
        assert model.ask("P(X)") == pgm.parse(f"{states}P(X) = {reading}").ask("P(X)")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("arcs A — B", "arcs A -- B"),
        ("arcs A – B – C", "arcs A -- B -- C"),
        ("arcs A - B - C", "arcs A -- B -- C"),
        ("A - B - C", "arcs A -- B -- C"),
        ("arcs A –> B <— C", "arcs A -> B <- C"),
        ('arcs "A - B" — X[2 - 1]', 'arcs "A - B" -- X[2 - 1]'),
    ],
)
def test_a_dash_between_names_is_a_link(typed, meant):
    assert mended(typed)[0].to_text() == pgm.parse(meant).to_text()


def test_a_comma_before_three_digits_may_be_a_decimal_point():
    assert first_complaint("let p = 1,250")[1].endswith("or for decimals `1.250`.")


def test_a_subscript_outside_the_loop_is_pointed_out():
    text = "P(R_0) = 0.5\nfor t in 1..2 { P(R_t | R_{t-1}) = T: 0.5  F: 0 }"
    assert first_complaint(text)[1].endswith("R_0 becomes R[0].")


def test_a_hint_for_a_whole_statement_blames_no_one_word():
    assert first_complaint("P(A)\n+a 0.2\n-a 0.8")[1].startswith(
        "this cannot be read as it stands."
    )


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("E(D²)", "91/6"),
        ("E[D]", "7/2"),
        ("Var[D]", "35/12"),
        ("E[D | D > 4]", "11/2"),
        ("E[D²] - E[D]²", "35/12"),
        ("E[(D - E[D])^2]", "35/12"),
        ("E[D] + P(A=true)", "37/10"),
        ("Cov(A, T)", "2/25"),
        ("2 * Cov(D + 1, D)", "35/6"),
        ("Cov(D, D | D > 4)", "1/4"),
        ("1 * P(A=T)", "1/5"),
        ("1 * P(A=F)", "4/5"),
    ],
)
def test_a_query_is_mended(query, value):
    model = pgm.parse(A + "var D in {1..6}  P(D) = uniform  P(T | A) = T: 1  F: .5  var F")
    with pytest.raises(pgm.Error):
        model.ask(query)
    for _ in range(3):
        try:
            found = model.ask(query, exact=True)
        except pgm.Error as error:
            if spelt := re.search(r"spell it out, as in `(.*?)`", error.message):
                query = re.sub("A=[TF]", spelt[1], query)
            else:
                query = followed(query, 1, error.message)
    assert found == Fraction(value)


def test_an_entry_that_cannot_be_read_is_not_also_missed():
    with pytest.raises(pgm.Error) as caught:
        pgm.parse(A + "P(B | A) = 0.5  P(B | not A) = 1/0")
    assert len(caught.value.problems) == 1


def test_a_state_that_is_made_a_variable_keeps_that_meaning():
    with pytest.warns(pgm.InputWarning, match=r"`P\(S=s0\) = …`"):
        model = pgm.parse("var S in {s0, s1}  P(s0) = 0.65")
    assert model.probability("s0") == 0.65
    pgm.parse("var S in {s0, s1}  P(S) = uniform  P(s0) = 0.65")
    pgm.parse("var S, R in {s0, s1}  P(s0) = 0.65")


def test_signs_with_one_meaning_are_read():
    model = pgm.parse(AB + "var N in ranges(-∞, 0, ∞)  P(N) = uniform")
    assert model.probability("A ∩ B", exact=True) == Fraction(1, 10)
    assert model.probability("A ∪ B", exact=True) == Fraction(6, 10)
    assert model.states("N") == pgm.parse("var N in ranges(-inf, 0, inf)").states("N")


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("P(A given B)", "`P(A | B)`"),
        ("P[A | B]", "`P(A | B)`"),
        ("P(A | B')", "`not B`"),
        ("P(A -> B)", "=>"),
        ("P(A | B | A)", "once in a query"),
    ],
)
def test_a_query_gets_its_own_hints(query, words):
    with pytest.raises(pgm.Error) as caught:
        pgm.parse(AB).ask(query)
    assert words in caught.value.message


@pytest.mark.parametrize("evidence", ["A -> B", "A: x, y", "A ~ B(1)", "A % a remark", "vra B"])
def test_a_query_gets_no_hint_that_is_meant_for_a_model(evidence):
    with pytest.raises(pgm.Error) as caught:
        pgm.parse(AB).marginals(evidence)
    assert not re.search("`|arcs|var|#", caught.value.message)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("Weather: sunny, rainy", "`var Weather in {sunny, rainy}`"),
        ("X ~ Bernoulli(0.3)", "`P(X) = bernoulli(0.3)`"),
        ("Z = X and Y", "`define Z = X and Y`"),
        ("P(A) = 0.5\nE[A]", "`E(A)`"),
        ("P(A) = 0.5\nCov(A, A)", "`E(A*A) - E(A)*E(A)`"),
        ("A -> B", "`arcs A -> B`"),
        ("phi(A) = [1, 2]", "`factor(A) = F: 1 T: 2`"),
        ("P(A) = 0,5", "`0.5`"),
        ("vra B", "Did you mean var?"),
        ("marginls of all", "Did you mean marginals?"),
    ],
)
def test_the_repl_gives_the_same_hints(typed, words):
    assert words in cli(input=typed, status=1).output


def test_a_line_that_is_too_long_to_rewrite_is_not_cut_short():
    states = ", ".join(f"s{number}" for number in range(50_000))
    assert "`" not in first_complaint(f"S = {{{states}}}")[1]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("```\nP(A) = 0.5\n```", "a fence of Markdown"),
        ("P(A) = 0.5  P(B) = 0.5\nP(A | B=T)\n", "If it is a query, it belongs at the prompt"),
    ],
)
def test_what_students_leave_in_a_file_is_named(text, advice):
    with pytest.raises(pgm.Error, match=advice):
        pgm.parse(text)


def test_a_heading_with_a_question_mark_is_to_be_quoted(robot):
    with pytest.raises(pgm.Error, match="in double quotes"):
        robot.ask("P(Wet | Got call?=yes)")
