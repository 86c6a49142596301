"""Every way to write a table gives the same model, and no typo gives another."""

import itertools
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgm

STATES = [("T", "F"), ("no", "yes"), ("0", "1"), ("-1", "0", "1"), ("a", "b", "c"), ("2", "10")]


@st.composite
def tables(draw):
    """The states of each parent and of the child C, and a row of twentieths for each case."""
    parents = {f"X{i}": draw(st.sampled_from(STATES)) for i in range(draw(st.integers(0, 3)))}
    child = draw(st.sampled_from(STATES))
    cuts = st.lists(st.integers(0, 20), min_size=len(child) - 1, max_size=len(child) - 1)
    rows = {}
    for case in itertools.product(*parents.values()):
        ends = [0, *sorted(draw(cuts)), 20]
        rows[case] = [Fraction(high - low, 20) for low, high in itertools.pairwise(ends)]
    return parents, child, rows


def numeral(number, style):
    return {
        "decimal": f"{float(number):g}",
        "fraction": str(number),
        "percentage": f"{number * 100}%",
        "arithmetic": f"{number * 20} * twentieth",
        "complement": f"1 - {float(1 - number):g}",
    }[style]


def spelling(draw, parents, child, rows):
    """The table in one of its spellings, drawn at random."""
    style = draw(st.sampled_from(["decimal", "fraction", "percentage", "arithmetic", "complement"]))
    cases = draw(st.permutations(list(rows)))
    numbers = {case: [numeral(number, style) for number in rows[case]] for case in rows}
    opening = draw(st.sampled_from(["P(", "p(", "Pr("]))
    heading = f"{opening}C{' | ' if parents else ''}{', '.join(parents)}) = "
    form = draw(st.sampled_from(["[, ]", "[ ]", "(, )", " ", ", ", "{}"]))

    def row(case):
        if form == "{}":
            return "{" + ", ".join(map("{}: {}".format, child, numbers[case])) + "}"
        if form[0] in "[(":
            return form[0] + form[1:-1].join(numbers[case]) + form[-1]
        return form.join(numbers[case])

    def named(case):
        return ", ".join(draw(st.permutations(list(map("{}={}".format, parents, case)))))

    def bar(case):
        return f" | {named(case)}" if parents else ""

    kind = draw(st.sampled_from(["labelled", "named", "rows apart", "entries", "matrix"]))
    gap = draw(st.sampled_from(["  ", "\n", ", ", "; ", " # T: 0.5\n"]))
    if kind == "entries":
        entries = [
            f"{opening}C={state}{bar(case)}) = {number}"
            for case in cases
            for left_out in [draw(st.sampled_from([None, *child]))]
            for state, number in zip(child, numbers[case], strict=True)
            if state != left_out
        ]
        return gap.join(draw(st.permutations(entries)))
    if kind == "rows apart" or not parents:
        return gap.join(f"{opening}C{bar(case)}) = {row(case)}" for case in cases)
    if kind == "matrix" and len(parents) == 1:
        inner = [", ".join(numbers[case]) for case in rows]
        return heading + draw(
            st.sampled_from([f"[[{'], ['.join(inner)}]]", f"[{'; '.join(inner)}]"])
        )
    label = named if kind == "named" else ", ".join
    return heading + gap.join(f"{label(case)}: {row(case)}" for case in cases)


@pytest.mark.filterwarnings("ignore:.*is never used")
@given(st.data())
def test_every_spelling_of_a_table_gives_the_same_model(data):
    parents, child, rows = data.draw(tables())
    lines = [f"var {name} in {{{', '.join(states)}}}" for name, states in parents.items()]
    lines += [f"var C in {{{', '.join(child)}}}", *(f"P({name}) = uniform" for name in parents)]
    lines += [spelling(data.draw, parents, child, rows), "twentieth = 1/20"]
    model = pgm.parse("\n".join(lines))
    assert set(model.parents("C")) == set(parents)
    table = model.table("C", exact=True)
    for case, row in rows.items():
        labels = tuple(dict(zip(parents, case, strict=True))[name] for name in model.parents("C"))
        assert [table[(*labels, state)] for state in child] == row


@given(st.data())
def test_released_rows_read_as_before_however_they_are_spaced(data):
    """A star or a negative label begins the next row, even with nothing to set it apart."""
    count = data.draw(st.integers(1, 3))
    states = ("-2", "-1", "TF")
    rows = {
        case: Fraction(data.draw(st.integers(0, 10)), 10)
        for case in itertools.product(*[states] * (count - 1), states)
    }
    starred = data.draw(st.booleans())
    if starred:
        rows = {case: rows[("-2", *case[1:])] for case in rows}
    text = ""
    for case in data.draw(st.permutations([c for c in rows if c[0] == "-2" or not starred])):
        labels = ["*", *case[1:]] if starred else case
        gaps = [" ", ",", ", ", "\n"] if labels[0] == "TF" else ["", " ", ",", " # a\n"]
        space = data.draw(st.sampled_from(["", " ", "\n"]))
        text += data.draw(st.sampled_from(gaps)) if text else ""
        text += f"{space},{space}".join(labels).replace("-", f"-{space}") + f"{space}:{space}"
        text += f"{float(rows[case]):g}"
    model = pgm.parse(f"var X[1..{count}] in {{-2, -1, TF}}  P(C | X[1..{count}]) = {text}")
    table = model.table("C", exact=True)
    assert {case: table[(*case, "T")] for case in rows} == rows


AB = "P(A) = 0.2  P(B) = 0.7  "
D = "var D in {1..4}  P(D) = uniform  "
W = "var W in {a, b, c}  "


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (AB + "P(C | A, B) = B=F: 0.1  B=T, A=T: 1  else: 0", "17/100"),
        (AB + "P(C | A, B) = not B: 0.1  B and A=T: 1  ~A & B=T: 0", "17/100"),
        (AB + "P(C | A, B) = A, B: 1  A, ¬B: .1  ¬A, B: 0  ¬A, ¬B: .1", "17/100"),
        (AB + "P(C | A, B) = +a, +b: 1  +a, -b: .1  -a, +b: 0  -a, -b: .1", "17/100"),
        (AB + "P(C | A, B) = (T, T): 1  *, F: .1  (F, T): 0", "17/100"),
        (AB + "P(C | A, B) = t t: 1  t f: .1  f t: 0  f f: .1", "17/100"),
        (AB + "P(C | A, B) = TT: 1 - 0, TF: 1 - 0.9, FT: 0, FF: 1 - 0.9", "17/100"),
        (AB + "P(C | A, B) = (A or B): 1  else: 0", "19/25"),
        (AB + "P(C | A, B) = A = B: 1  else: 0", "19/50"),
        (AB + "P(C | A):  T: <0.5, 0.5>  F: ⟨0, 1⟩", "1/10"),
        (AB + "P(C=F | A) = T: 0.5  F: 1", "1/10"),
        (AB + "P(C | B=T, A) = T: 1  F: 0   P(C | not B) = 0.1", "17/100"),
        (AB + "P(C | B=T, A) = A   P(not C | not B) = 0.9", "17/100"),
        (AB + "P(C | A and B) = 1  P(C | ~A, B) = uniform  P(+C | -B) = 0", "21/50"),
        (D + "P(C | D) = D in {1, 2}: 1  D > 2: 0.5", "3/4"),
        (D + "P(C | D) = D != 4: 0  D >= 4: 1", "1/4"),
        (D + "P(C | 1 < D <= 3) = 1  P(C | D in {1, 4}) = 0", "1/2"),
        (D + "P(C | D) = 2 <= D < inf: 1  -inf < D < 2: 0", "3/4"),
        (D + "P(C | D) = 4 > D >= 1: 1  else: 0", "3/4"),
        (D + "P(C | D) = 1 < D <= 3: 1  else: 0", "1/2"),
        (D + "n = 3  P(C | D < n) = 1  P(C | D >= n, D <= n) = 0.5  P(C | D = 4) = 0", "5/8"),
        (W + "P(W) = a: 0.2  b: 0.8  P(C | W) = [[1, 0], [.5, .5], [0, 1]]", "3/5"),
        (W + "P(W) = (a: .2, b: .8)  P(C | a) = 1  P(C | b) = .5  P(C | c) = 0", "3/5"),
        (W + "P(W=c) = 0  P(W=b) = .8  P(C | W) = [1, 0], [.5, .5], [0, 1]", "3/5"),
        ("P(F) = .3  P(C | F) = F: 1  else: 0", "7/10"),
        ("P(F) = .3  P(C | F) = +F: 1  -F: 0", "3/10"),
        ("P(C) = 2 · 0.1", "1/5"),
        ("P(C) = 0.2  P(not C) = 0.8", "1/5"),
        ("var C, X in {T, F}  factor(C, X) = [[1, 2], [3, 4]]", "3/10"),
        ("var C  factor(C) = 3 1", "3/4"),
        ("var C, X  factor(C, X) = C=T: 3  else: 1", "3/4"),
    ],
)
def test_spellings_with_one_meaning(text, answer):
    assert pgm.parse(text).probability("C", exact=True) == Fraction(answer)


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        (AB + "P(‸C | A) = 0.9", "no row for (A=F). Add `P(C=T | A=F) = …`"),
        (AB + "P(C | A) = .9  P(C | ~A) = .1\nP(‸C=T | A=T) = .9", "already given on line 1"),
        (AB + "P(C | A) = .9  P(C | ~A) = .1  P(~C | A) = ‸.2", "sums to 1.1"),
        (AB + "P(C | A=T, ‸A=F) = .9", "listed twice"),
        (AB + "P(C | A=‸Ture) = .9", "Did you mean T?"),
        (AB + "P(C | ‸A=B) = .9", "not with another"),
        (AB + "P(C=T | A=T) = ‸[.9, .1]", "one number"),
        (AB + "P(C | ‸A=T) = ?", "whole table"),
        (AB + "P(C | A) = ‸B=T: .9  else: .1", "B is not in the heading of C"),
        (AB + "P(C | A, B) = ‸A=T, A=F: .9  else: .1", "no case fits"),
        (AB + "P(C | A, B) = A=T: .9  ‸B=T: .1  else: 0", "already has a row for (A=T, B=T)"),
        (AB + "P(‸C | A, B) = A=T: .9  A=F, B=T: .1", "no row for (A=F, B=F)"),
        (AB + "P(C | A, B) = A=T, ‸*: .9  else: .1", "names some of its parents"),
        (AB + "P(C | A) = T: .9 .1  F: ‸.2", "the row (F) has 1 number, where another has 2"),
        (W + AB + "P(W | A) = T: .2 .3 .5  F: ‸.4 .6", "2 numbers for W"),
        ("P(F) = .3  P(S) = .4  P(C | F, S) = ‸F, S: .9  else: .1", "a variable or a state"),
        ("P(F) = .3  P(S) = .4  P(C | F, S) = ‸F, ~S: .9  else: .1", "as in F=true"),
        (W + "P(‸W=a) = .5", "no entry for b and c"),
        (W + "P(‸W != a) = .5", "fits 2"),
        (W + "P(W=a) = .7  P(W=b) = ‸.6", "sums to 1.3"),
        (W + "P(W=a) = ‸70  P(W=b) = .1", "or 70%"),
        ("P(W=‸a) = .5  P(W=b) = .5", "`var W in {a, b}`"),
        (W + "P(W) = uniform  P(C | W) = ‸.5", "must be labelled"),
        (W + "P(W) = uniform  P(C | W) = ‸[.1, .2, .3]", "`P(C | W) = a: 0.1 b: 0.2 c: 0.3`"),
        (W + "P(C | W) = [‸[.1, .2, .3], [.9, .8, .7]]", "transposed"),
        (W + "P(C | W) = [‸[.1, .9], [.2, .8]]", "needs 3 rows of 2, one for each state of W"),
        (W + "P(C | W) = [[.1, .9], ‸[.2, .7], [1, 0]]", "the row (W=b) of C sums to 0.9"),
        (W + "P(C | W) = [[.1, .9], [‸1], [1, 0]]", "has 1 number, and the first has 2"),
        (AB + "P(C | A) = [‸[.9, .1], [.2, .8]]", "`P(C | A) = T: [0.9, 0.1] F: [0.2, 0.8]`"),
        (AB + "P(C | A, B) = [[‸[1, 0], [0, 1]], [[1, 0], [0, 1]]]", "= TT: [1, 0] TF: [0, 1] FT"),
        ("var A, B  factor(A, B) = ‸[30, 5, 1, 10]", "`factor(A, B) = FF: 30 FT: 5 TF: 1 TT: 10`"),
    ],
)
def test_faults(marked, words):
    with pytest.raises(pgm.Error) as caught:
        pgm.parse(marked.replace("‸", ""))
    [problem] = caught.value.problems
    assert words in problem.message
    assert problem.place.offset == marked.index("‸")


@pytest.mark.parametrize(
    "value",
    [
        "0,5", "0,1", "1,0", "0. 1", "0. 02", "0.1.5", "O.5", "5e-", "1/2 50", "0-3", "6", "10 %%",
        "10%%", "0.5 % P(B) = 0.3", "1 -- q", "1 --0.5", "0.3 +- 0.1", "0.5 ** 2", "1 q", "0.5 q",
        "2q", "(1 - q) q", "(1 - q)(q)", "q q", "q (1 - q)", "0.5 0.4", "0.5 =", "1 -", "true", "Q",
        "0.5 T", "0.5 else", "[0.5]", "0.5 * * 0.5", "0.5.", "1e", "q = 0.5", "0.5 A=T",
        "1 0%", "33 1/3%", "0;1", "0:1", "1 10^-7", "0·25", "0⋅5^2", "1/1,000",
        "1/1 000", "(1/1,000)", "[1/1 000]",
    ],
)  # fmt: skip
@pytest.mark.parametrize("form", ["P(C) = {}", "P(C | A) = T: q  F: {}", "P(C=T) = {}"])
def test_a_typo_is_never_a_number(form, value):
    with pytest.raises(pgm.Error) as caught:
        pgm.parse("let q = 0.5  P(A) = q\n" + form.format(value))
    assert all(problem.place for problem in caught.value.problems)


@pytest.mark.parametrize(
    "rows",
    ["T: q, F q", "T: 0.9 F 0.1", "T 0.9 F: 0.1", "T: F: 0.1", "T: 0.9 : 0.1", "T: q, F: q, T: 0.5",
     "T: 0,1 F: 0,1", "T: 0 1 F: 0.3", "1: 0.5 0 0.5", "A=T 0.9 A=F: 0.1", "A=T: 0.9 A=F 0.1",
     "A=T: 0.9 else 0.1", "T: 0.9 0.1 else: 0.2"],
)  # fmt: skip
def test_a_row_that_is_mistyped_is_refused(rows):
    with pytest.raises(pgm.Error):
        pgm.parse(f"let q = 0.5  P(A) = q  P(C | A) = {rows}")


WORDS = "let table p Pr exp log min E H I Var ranges inf normal noisy_max".split()  # noqa: SIM905


@pytest.mark.parametrize("word", WORDS)
def test_no_new_word_is_reserved(word):
    model = pgm.parse(
        f"var {word} var S in {{{word}, other}} P({word}) = 0.25 P(S) = {{{word}: 1}} "
        f"P(C | S, {word}) {word}, T: 1 else: 0 arcs {word} -> C define D = {word} "
        f"constraint {word} or not {word} for {word} in 1..2 {{ P(X[{word}]) = 0.5 }} "
        f"define G = {word} = C"
    )
    assert model.probability("C and D and G", exact=True) == Fraction(1, 4)


def test_a_state_that_was_made_a_variable_is_named_as_the_cause():
    text = "var M in {m1, m2}  P(m1) = 20%  P(m2) = 80%  P(D | m1) = 5%  P(D | m2) = 3%"
    with pytest.raises(pgm.Error, match=r"^<text>.* For the state of M, write `P\(M=m1\) = …`"):
        pgm.parse(text)
    mended = pgm.parse(text.replace("P(m", "P(M=m"))
    assert mended.probability("m1", "D", exact=True) == Fraction(5, 17)


def test_levels_whose_numbers_fall_draw_a_warning():
    with pytest.warns(pgm.InputWarning, match="do not rise"):
        pgm.parse("var Y in {2, 1, 0}  P(A) = .5  P(Y | A) = noisy_max(A: {2: .5, 0: .5})")


def test_a_variance_for_a_standard_deviation_draws_a_warning():
    with pytest.warns(pgm.InputWarning, match="looks like a variance"):
        pgm.parse("var X in ranges(-inf, 40, inf)  P(X) = Normal(40, 10^2)")


def test_a_minus_typed_for_the_equals_sign_draws_a_warning():
    with pytest.warns(pgm.InputWarning, match="Did you mean =?"):
        pgm.parse("var X in {-1, 1}  P(C | X) - 1: 0.7  else: 0.2")
    assert pgm.parse("var X in {-1, 1}  P(C | X) -1: 0.7  else: 0.2").parents("C") == ("X",)


def test_no_for_not_is_mended():
    text = "P(Ill) = 1%  P(Test | Ill) = 90%  P(Test | no Ill) = 5%"
    with pytest.raises(pgm.Error, match="write `not Ill` in place of `no Ill`"):
        pgm.parse(text)
    mended = pgm.parse(text.replace("no Ill", "not Ill"))
    assert mended.probability("Ill", "Test", exact=True) == Fraction(2, 13)
