"""Any model that .bn can hold survives `to_text` and `parse`, however it has been edited."""

import random

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import pgm
from pgm.api.model import engine_of
from pgm.editing.comparing import are_same
from pgm.language.names import quote, quote_state

NAMES = ["A", "let", "table", "p", "T", "TF", "E", "exp", "style", "layout", "ranges", "for", "P"]
NAMES += ["a b", "1", "X[1]", "X[2]", "é", "#", '"', "*", "noisy_max", "inf", "Pr", "factor", "-"]
STATES = ["x", "T", "TF", "else", "1", "01", "-1", "1e5", "let", "q", "a, b", "#", "*", "true", "p"]
SEPARATORS = ["\n", "  ", "  # a note\n", "\n\n# P(not) = {\n"]


class Author:
    """A writer of random models, with every kind of statement, and of changes to them."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = list(map(quote, self.random.sample(NAMES, 5)))
        self.kinds = {
            name: self.random.choice(["bool", "bool", "named", "ranges"]) for name in self.names
        }

    def declaration(self, name):
        if self.kinds[name] == "named":
            return f"var {name} in {{{', '.join(map(quote_state, self.random.sample(STATES, 3)))}}}"
        return f"var {name}" + (
            " in ranges(0, 1/2, 18, inf)" if self.kinds[name] == "ranges" else ""
        )

    def table(self, name):
        earlier = self.names[: self.names.index(name)]
        causes = [each for each in earlier if self.kinds[each] == "bool"]
        parents = self.random.sample(earlier, min(len(earlier), self.random.randint(0, 2)))
        heading = f"P({name} | {', '.join(parents)})" if parents else f"P({name})"
        is_boolean = self.kinds[name] == "bool"
        value = self.random.choice(["q", "1 - q", "1/3"] if is_boolean else ["[q, 0, 1 - q]"])
        forms = [f"{heading} = ?", f"{heading} = {'else: ' if parents else ''}{value}"]
        if self.kinds[name] == "ranges":
            forms.append(f"{heading} = {'else: ' if parents else ''}exponential(1/2)")
        if causes:
            cause = self.random.choice(causes)
            forms.append(f"P({name} | {cause}) = noisy_max({cause}: {value}, leak: uniform)")
            forms.append(
                f"P({name} | {cause} in {{T}}) = {value}  P({name} | not {cause}) = uniform"
            )
            if is_boolean:
                forms.append(f"P({name} | {cause}) = noisy_or({cause}: q, leak: 1%)")
                forms.append(f"define {name} = not {cause}")
                forms.append(f"P({name} | {cause}) = Shared")
        return self.random.choice(forms)

    def undirected(self):
        a, b = self.random.sample(self.names, 2)
        return self.random.choice(
            [
                f"arcs {a} -- {b}",
                f"factor({a}, {b}) = else: {self.random.choice(['2', 'exp(q)'])}",
                f'style {a}, {b} {{ fill: red, note: "#" }}',
            ]
        )

    def model(self):
        loop = "for t in 1..n {\n  P(Y[t] | Y[t-1]) = Shared  # step\n  P(Z[t]) = q/t\n}"
        grid = "for i in 1..n { for j in i+1..n { factor(Z[i], Z[j]) = TT: i + j  else: 1 } }"
        statements = [
            *(
                "let q = 0.25",
                "let n = 3",
                "table Shared = T: q  F: 0.5",
                "P(Y[0]) = q",
                loop,
                grid,
            ),
            *map(self.declaration, self.names),
            *map(self.table, self.names),
            self.undirected(),
        ]
        self.random.shuffle(statements)
        return "".join(each + self.random.choice(SEPARATORS) for each in statements)

    def change(self):
        t = self.random.randint(1, 3)
        table = self.table(self.random.choice(self.names))
        return self.random.choice(
            [
                *[table if "| not" not in table else self.undirected()] * 3,
                f"let q = 1/{t + 1}",
                f"let n = {t + 2}",
                "table Shared = else: q  # flat",
                f"P(Y[{t}]) = 1",
                f"P(Z[{t}]) = q  P(Y[{t}]) = 0",
                f"factor(Z[3], Z[{min(t, 2)}]) = else: 7",
                "for s in 1..n { P(Z[s]) = 1/s }",
                "for t in 2..3 { P(Y[t]) = 1/t }",
                self.undirected(),
            ]
        )


def assert_survives(model):
    network = engine_of(model).network
    for text in (model.to_text(), pgm.Model(network).to_text()):
        assert are_same(engine_of(pgm.parse(text)).network, network), text


@pytest.mark.filterwarnings("ignore:.*is never used", "ignore:.*makes a new variable")
@pytest.mark.filterwarnings("ignore:.*no longer follows n")
@settings(max_examples=12)
@given(st.integers(0, 2**32))
@example(114)  # Two loops are typed over one, and a plate must keep its counter.
def test_models_survive_with_their_text_and_without(seed):
    """The warning that a text had to be written afresh would fail this test."""
    author = Author(seed)
    model = pgm.parse(text := author.model())
    assert model.to_text() == text
    assert_survives(model)
    for _ in range(3):
        model = model.update(author.change())
    assert_survives(model)
    assert model.to_text().count("# P(not)") == text.count("# P(not)")
    first, second = author.random.sample(model.variables, 2)
    assert_survives(model.rename({first: second, second: first}))
    assert_survives(model.without(first))


@pytest.mark.parametrize(
    "other",
    [
        "P(A) = 0.5  P(B | A) = T: 0.9  F: 0.2000001",
        "P(B | A) = T: 0.9  F: 0.2  P(A) = 0.5",
        "var A in {yes, no}  P(A) = 0.5  P(B | A) = T: 0.9  F: 0.2",
        "P(A) = 0.5  P(B | A) = S  table S = T: 0.9  F: 0.2",
        "P(A) = 0.5  P(B | A) = T: 0.9  F: 0.2  constraint A",
        "P(A) = 0.5  P(B | A) = T: 0.9  F: 0.2  style A { fill: red }",
        "P(A) = 0.5  P(B | A) = ?",
    ],
)
def test_the_comparison_tells_models_apart(other):
    pair = (pgm.parse(text) for text in ("P(A) = 0.5  P(B | A) = T: 0.9  F: 0.2", other))
    assert not are_same(*(engine_of(model).network for model in pair))
