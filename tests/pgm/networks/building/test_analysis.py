"""`analyse` finds every fault once, never raises, and is what `parse` raises from."""

import pickle
import random
import re
import warnings

import pytest
from running import cli, cli_json

import pgm
from pgm.formats.files import bundled
from pgm.language.reading.parse import parse_tree
from pgm.language.symbols.completions import completions
from pgm.networks.building.texts.analysis import analyse
from pgm.text.edits import applied
from pgm.text.errors import Source
from pgm.text.originals import Original

MODELS = {name: p.read_text("utf-8") for name, p in bundled().items() if p.suffix == ".bn"}
PIECES = [*'()[]{},:;=|"$#@.-*\n', "..", "P(", "var ", "for ", " in ", "let ", "style ", "é", "𝑋"]


def faulty_lines(text):
    return [each.place.line for each in analyse(Source(text)).diagnostics]


@pytest.mark.parametrize(
    "text",
    [
        "P(A) = @ #!\nP(B) = 1.5 #!\nP(C | B) = T: 1  F: #!\nP(D | Nothing) = else: 1 #!",
        "P(A) = 0.5\nA -> B #!\nB -> C #!\n// a remark #!\n% another #!\nP(D) = 2 #!",
        "P(A) = 1.5 #!\nA -> B #!",
        "P(A | B) =\n  T: @ #!\n  F: @\nP(B) = 1",
        "P(B) = 1\nP(A | B) =\nT -> 0.9 #!\nF -> 0.1\np = 1/0 #!",
        "for t in 1..3 {\n  P(X[t] = 0.5 #!\n  P(Y[t]) = 2 #!\n  P(Z[t]) = @ #!\n}\nP(A) = 3 #!",
        "for t in 1..3 { P(X[t]) = @ } #!\nP(A) = 2 #!",
        "for i in 1..2 { for j in 1..2 { P(X[i,j]) = @ } } #!\nP(A) = 2 #!",
        "for t 1..3 { #!\n  P(X[t]) = 0.5\n  P(Y[t]) = @ #!\n}\nP(A | X[1]) = else: 1",
        "for t in 1...3 { #!\n  P(X[t]) = 0.5\n  P(Y[t]) = @ #!\n}\nP(A | X[1]) = else: 1",
        "for t in 1..3 #!\n  P(X[t]) = 0.5\n}\nP(A) = 2 #!",
        "for t in 1..3 {\n  P(X[t]) = 0.5\nP(A) = 0.5 #!",
        "for t in 1..3 { P(X[t]) = 0.5 }\n) #!\nP(A) = 2 #!",
        "P(A) = 0.5\n} #!\nP(B) = 2 #!\n} #!",
        'var "S in {a, b} #!\nP(S) = [0.2, 0.3, 0.5]\nP(B | S) = a: 1  b: 0',
        "var S in {1..3 #!\nP(S) = uniform\ndefine N = S + S\nP(B | N) = 6: 1  else: 0",
        "var S in {a b} #!\ntable T = a: 1  b: 0\nP(B | S) = T",
        "let p = @ #!\nlet q = 1 - p\nP(A) = q\nP(B | A) = p\nP(B | not A) = q",
        "P(A) = 0.5\nP(B | A) = 0.9\nP(B | not A) = @ #!",
        "var S in {a, b, c}\nP(a) = 0.2\nP(b) = @ #!",
        "P(A) = 0.5\nstyle A {\n  fill = gold, #!\n  shape: box\n}\nlayout { A, } #!\nlatent A",
        "P(A) = 1]  #!\nlatent A\ndecision D | A\nutility U(D) = T: 1  F: @ #!",
        "P(Rains) = 0.7\nP(Wet | Rains) = T: @ #!\nP(Rusty | Wet, Rians) = else: 1 #!",
    ],
)
def test_each_fault_is_found_and_none_follows_from_another(text):
    marked = [number for number, line in enumerate(text.split("\n"), 1) if "#!" in line]
    assert faulty_lines(text) == marked


def test_statements_on_one_line_each_have_their_fault():
    assert faulty_lines("P(A) = @  P(B) = @; P(C) = 2") == [1, 1, 1]


@pytest.mark.parametrize("name", MODELS)
def test_a_stray_character_on_any_line_is_the_only_fault(name):
    lines = [line.partition("#")[0].rstrip() for line in MODELS[name].split("\n")]
    for at in (at for at, line in enumerate(lines) if line):
        text = "\n".join([*lines[:at], f"{lines[at]} @", *lines[at + 1 :]])
        assert faulty_lines(text) == [at + 1], text


def mangled(text, chance):
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(text))
        end = start + chance.choice([0, 0, 1, 1, 3, 20])
        text = text[:start] + chance.choice(["", *PIECES]) + text[end:]
    return text


def outcome(action):
    with warnings.catch_warnings(record=True, action="always") as issued:
        try:
            action()
        except pgm.Error as error:
            return [(each.message, each.place) for each in error.problems], len(issued)
    return [], len(issued)


def check_mangled(text, chance):
    source = Source(text, "<text>")
    network, diagnostics, symbols, _ = analyse(source)
    errors = [each for each in diagnostics if each.severity == "error"]
    found = [(each.message, each.place and each.place.offset) for each in errors]
    raised, warned = outcome(lambda: pgm.parse(text))
    assert found == [(message, place and place.offset) for message, place in raised]
    assert warned == len(diagnostics) - len(errors)
    assert (network is None) == bool(errors)
    # A parser that stops at the first syntax error finds one of the same.
    for _, place in outcome(lambda: parse_tree(source, "model"))[0]:
        assert place.offset in [offset for _, offset in found]
    for each in symbols.occurrences:
        assert each.symbol.name == source.text[each.start : each.end].strip('"')
    offset = chance.randrange(len(source.text) + 1)
    assert completions(symbols, offset).start <= offset


@pytest.mark.parametrize("name", MODELS)
def test_a_mangled_model_is_analysed_as_it_is_parsed(name):
    chance = random.Random(name)
    for _ in range(12):
        check_mangled(mangled(re.sub("#.*", "", MODELS[name]), chance), chance)


@pytest.mark.parametrize("line", ["P(A) = @", "@", "A -> B", "P(A) = 1 }", "for t in {", '"'])
def test_there_is_a_cap_on_the_faults(line):
    diagnostics = analyse(Source(f"{line}\n" * 10_000)).diagnostics
    assert len(diagnostics) == 101
    assert diagnostics[-1].message == "too many errors; stopping here."


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("P(Rains) = 1  P(A | Rians) = else: 1", "Rains"),
        ('P("light rain") = 1  P(A | "ligth rain") = else: 1', '"light rain"'),
        ("for t in 1..2 { P(Rain[t]) = 1  P(A[t] | Rian[t]) = else: 1 }", "Rain[t]"),
        ("var S in {sunny, wet}  P(S) = uniform  P(A | S) = suny: 1  wet: 0", "sunny"),
        ("var S in {sunny, wet}  P(S) = {suny: 1}", "sunny"),
        ("var S in {sunny, wet}  P(S) = uniform  define A = S = suny", "sunny"),
        ("let prior = 0.5  P(A) = 1 - prio", "prior"),
        ("let prior = 0.5  P(A) = prio", "prior"),
        ("P(A) = sqr(0.25)", "sqrt"),
        ("P(Rains) = 1  style Rians { fill: gold }", "Rains"),
        ("P(A) = 1  style A { colour: gold }", "fill"),
        ("P(A) = 1  style A { shape: square }", "box"),
        ("P(A) = 1  style A { fill: glod }", "gold"),
        ("P(A) = 0·25", "0.25"),
        ("for i in 1..2 { P(X[t]) = 1 }", "X[i]"),
        ("for t in 1..inf { P(X[t]) = 1 }", "1.. {"),
    ],
)
def test_a_guess_is_a_mend_that_removes_the_fault(typed, meant):
    fault = analyse(Source(typed)).diagnostics[-1]
    text = applied(typed, fault.mends[0].edits)
    assert text.count(meant) == typed.count(meant) + 1
    assert analyse(Source(text)).diagnostics == []


def test_a_stored_error_keeps_only_the_words_of_its_hint():
    with pytest.raises(pgm.Error) as caught:
        pgm.parse("P(Rains) = 1  P(A | Rians) = else: 1\nP(B) = 0,5")
    assert b"Mend" not in (stored := pickle.dumps(caught.value))
    assert str(pickle.loads(stored)) == str(caught.value)
    assert type(caught.value.message) is str


@pytest.mark.parametrize(
    "deep",
    [
        "P(B) = " + "(" * 1100 + "x" + ")" * 1100,
        "P(" + "X[" * 1100 + "1" + "]" * 1100 + ") = 1",
        "".join(f"for t{n} in 1..1 {{ " for n in range(1100)) + "P(B) = 2" + "}" * 1100,
        "P(B) = " + "[" * 1100 + "1" + "]" * 1100,
        "define B = " + "not " * 1100 + "Q",
    ],
    ids=["parentheses", "indices", "loops", "lists", "negations"],
)
def test_deep_nesting_beside_a_syntax_error_raises_nothing(deep):
    _, diagnostics, symbols, _ = analyse(Source(f"P(A) = @\n{deep}"))
    assert diagnostics[0].message == "unexpected '@'."
    assert symbols.names("variable")[0] == "A"


def test_the_repl_lists_all_the_faults_of_a_file(tmp_path):
    (path := tmp_path / "mine.bn").write_text("P(A) = @\nP(B) = 1.5\nP(C) = @\n")
    assert cli("repl", path, status=1).stderr.count("error:") == 3


def test_a_limit_does_not_hide_the_syntax_errors():
    assert faulty_lines("P(A) = @\nvar Ticket in {1..5000000}") == [1, 2]


def test_a_lost_parameter_is_not_missed_by_let():
    with pytest.raises(pgm.Error) as caught:
        pgm.parse("let p = @\nP(A) = p", let={"p": 1})
    assert [each.message for each in caught.value.problems] == ["unexpected '@'."]


def test_check_reports_all_the_syntax_errors_with_the_other_faults(tmp_path):
    (path := tmp_path / "mine.bn").write_bytes(b"P(A) = @\r\nP(B) = 1.5\r\nP(C | B = T: 1\r\n")
    assert cli("check", path, status=1).stdout.endswith(": 3 errors\n")
    [report] = cli_json("check", path, status=1)
    assert [(each["line"], each["column"]) for each in report["errors"]] == [
        (1, 8),
        (2, 8),
        (3, 12),
    ]


def test_offsets_map_to_the_original_and_back():
    chance = random.Random(1)
    pieces = [
        "\r\n",
        "\r",
        "\n",
        "e\u0301",
        "é",
        "\u1112\u1161\u11ab",
        "\u00a0",
        "𝑋",
        "\u0958",
        "|",
    ]
    for _ in range(200):
        text = chance.choice(["", "\ufeff"]) + "".join(chance.choices(pieces, k=12))
        original = Original(text)
        bars = [found.start() for found in re.finditer(r"\|", original.source.text)]
        assert list(map(original.offset, bars)) == [m.start() for m in re.finditer(r"\|", text)]
        assert [original.offset_in_source(*original.row_and_column(at)) for at in bars] == bars
