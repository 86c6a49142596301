"""XMLBIF and XDSL as they are written: what other tools find in them, and what pgm reads back."""

import itertools
import math
import re
import warnings
from xml.etree import ElementTree

import numpy as np
import pytest

import pgm
from pgm.api.model import engine_of

pytestmark = pytest.mark.filterwarnings("ignore::pgm.InputWarning")
both = pytest.mark.parametrize("form", ["xml", "xdsl"])

# Children come before their parents, and no table is symmetric in its parents.
MIXED = """
var Out in {a, b}  var Fever in {none, mild, high}  var Flu in {no, some, bad}  var Ill in {F, T}
P(Out | Fever, Ill) = none, F: [.1, .9]  none, T: [.2, .8]  mild, F: [.3, .7]  high, T: [.9, .1]
  else: [.6, .4]
P(Flu) = [.5, .3, .2]  P(Cold) = .25  P(Damp) = .4
P(Ill | Cold, Damp) = noisy_or(Cold: .7, Damp: .2, leak: .05)
define Worry = Fever = high or (Ill and not Damp)
"""
FEVER = """P(Fever | Flu, Ill) = noisy_max(
  Flu=some: [.5, .4, .1], Flu=bad: [.1, .3, .6], Ill=T: [.6, .3, .1], leak: [.98, .02, 0])"""
ODD = """
var "a <b> & \\"c\\"", X[1], X_1, x_1, "7", Météo, 天気
  in {"[0, 18)", "]]>", -1, 1, "<5", a, A, A_2}
P("a <b> & \\"c\\"") = uniform  P(X_1) = uniform  P(x_1) = uniform  P("7") = uniform
P(Météo) = uniform  P(天気) = uniform
P(X[1] | "7") = -1: [.3, .1, .1, .1, .1, .1, .2, 0]  else: uniform
define Total = Die + Coin  var Die in {-1, 2}  var Coin in {0, 1}  P(Die) = [.3, .7]  P(Coin) = .4
"""


@pytest.fixture
def saved(tmp_path):
    def save(model, form):
        pgm.save(pgm.parse(model) if isinstance(model, str) else model, tmp_path / f"m.{form}")
        return tmp_path / f"m.{form}"

    return save


def places(model):
    return {name: style.at for name, style in engine_of(model).network.looks.nodes.items()}


def assert_same(again, model):
    assert again.variables == model.variables
    for name in model.variables:
        assert (again.states(name), again.parents(name)) == (
            model.states(name),
            model.parents(name),
        )
    np.testing.assert_allclose(again.marginals().to_numpy(), model.marginals().to_numpy())


def points_in(path):
    """Return each node's position as the file has it. Weka and GeNIe read whole numbers."""
    boxes = re.findall(r"(?:<position>|position = \()([^<)]*)", path.read_text("utf-8"))
    numbers = [[int(n) for n in box.replace(",", " ").split()] for box in boxes]
    assert min(map(min, numbers)) >= 0
    return [(np.mean(box[::2]), np.mean(box[1::2])) for box in numbers]


def marginals_as_genie_reads(path):
    """Enumerate an XDSL file by the format's own definitions, with none of pgm's code."""
    worlds, states = [({}, 1.0)], {}
    for node in ElementTree.parse(path).find("nodes"):
        name, parents = node.get("id"), node.findtext("parents", "").split()
        own = states[name] = [state.get("id") for state in node.findall("state")]
        cases = list(itertools.product(*(states[parent] for parent in parents)))  # last is fastest
        if node.tag == "cpt":
            rows = np.array(node.findtext("probabilities").split(), float).reshape(len(cases), -1)
        elif node.tag == "deterministic":
            rows = [[s == r for s in own] for r in node.findtext("resultingstates").split()]
        else:
            listed = iter(
                np.array(node.findtext("parameters").split(), float).reshape(-1, len(own))
            )
            strengths = map(int, node.findtext("strengths").split())
            causes = [
                {states[p][next(strengths)]: next(listed) for _ in states[p]} for p in parents
            ]
            assert all(list(cause.values())[-1][-1] == 1 for cause in causes)
            leak, rows = next(listed), np.zeros((len(cases), len(own)))
            for row, case in zip(rows, cases, strict=True):
                active = [leak, *(cause[state] for cause, state in zip(causes, case, strict=True))]
                for drawn in itertools.product(range(len(own)), repeat=len(active)):
                    row[min(drawn)] += math.prod(a[d] for a, d in zip(active, drawn, strict=True))
        table = dict(zip(cases, rows, strict=True))
        worlds = [
            (world | {name: state}, weight * p)
            for world, weight in worlds
            for state, p in zip(own, table[tuple(world[v] for v in parents)], strict=True)
        ]
    return {
        (name, state): sum(weight for world, weight in worlds if world[name] == state)
        for name in states
        for state in states[name]
    }


@pytest.mark.parametrize("text", [MIXED + FEVER, None], ids=["mixed", "clinic"])
def test_pyagrum_reads_xmlbif_and_gets_the_same_marginals(saved, text):
    with warnings.catch_warnings(action="ignore"):
        gum = pytest.importorskip("pyagrum")
    model = pgm.parse(text) if text else pgm.load("chest_clinic")
    theirs = gum.LazyPropagation(network := gum.loadBN(str(saved(model, "bifxml"))))
    for name in model.variables:
        assert network.variable(name).labels() == model.states(name)
        ours = [model.probability(f"{name}={state}") for state in model.states(name)]
        assert theirs.posterior(name).tolist() == pytest.approx(ours, abs=1e-12)


def test_xdsl_means_the_same_by_genies_definitions(saved):
    model = pgm.parse(MIXED + FEVER)
    path = saved(model, "xdsl")
    kinds = {node.get("id"): node.tag for node in ElementTree.parse(path).find("nodes")}
    assert [kinds[name] for name in ("Fever", "Ill", "Worry")] == [
        *["noisymax"] * 2,
        "deterministic",
    ]
    for (name, state), p in marginals_as_genie_reads(path).items():
        assert p == pytest.approx(model.probability(f"{name}={state}"), abs=1e-12)


def test_the_last_parent_changes_fastest_in_xdsl(saved):
    path = saved("P(A) = .2 P(B) = .7 P(C | A, B) = TT: .9 TF: .6 FT: .3 FF: .1", "xdsl")
    assert ">0.9 0.1 0.6 0.4 0.3 0.7 0.1 0.9<" in path.read_text()


@both
@pytest.mark.parametrize("text", [MIXED + FEVER, ODD], ids=["mixed", "odd names"])
def test_names_orders_and_numbers_come_back(saved, form, text):
    assert_same(pgm.load(saved(text, form)), pgm.parse(text))


def test_xdsl_ids_follow_genies_rules_and_the_change_is_told(saved):
    with pytest.warns(pgm.InputWarning, match=r"X\[1\] as X_1_3"):
        root = ElementTree.parse(saved(ODD, "xdsl"))
    for parent in [root.find("nodes"), *root.find("nodes")]:
        ids = [part.get("id") for part in parent if part.get("id") and part.tag != "property"]
        assert all(re.fullmatch(r"[^\W\d_]\w*", id_) for id_ in ids)
        assert len({id_.lower() for id_ in ids}) == len(ids)
    assert tuple(name.text for name in root.iter("name")) == pgm.parse(ODD).variables


def test_ids_that_were_changed_in_genie_replace_the_noted_names(saved, read_as):
    text = saved("var X[1] in {0, 1} P(X[1]) = [.2, .8]", "xdsl").read_text()
    model = read_as("xdsl", text.replace('id="X_1"', 'id="Y"').replace('id="s0"', 'id="low"'))
    assert model.states("Y") == ("low", "1")
    with pytest.raises(pgm.Error, match="pgm_name must give names for ids"):
        read_as("xdsl", text.replace('"X[1]"}', "1}"))


@both
def test_places_come_back_though_they_lie_off_the_page(saved, form):
    model = pgm.parse(
        "P(A) = .5 P(B[1] | A) = T: .1 F: .2 P(C) = .5 P(D) = .5 "
        "style A { at: (-1.25, 0) } style B[1] { at: (2, -3.07) } style C { at: (0, 0) }"
    )
    path = saved(model, form)
    (ax, ay), (bx, by), _, (_, dy) = points_in(path)
    assert (bx - ax, by - ay, dy - ay) == (325, -307, 100)
    assert places(model).items() <= places(pgm.load(path)).items()


@both
@pytest.mark.parametrize(
    "text",
    [MIXED + FEVER, "P(C) = .5 for i in 1..60 { P(W[i] | C) = T: .1 F: .2 }"],
    ids=["mixed", "broad"],
)
def test_a_model_with_no_places_is_spread_out_with_arcs_downwards(saved, form, text):
    model = pgm.parse(text)
    at = dict(zip(model.variables, points_in(saved(model, form)), strict=True))
    assert all(math.dist(a, b) >= 100 for a, b in itertools.combinations(at.values(), 2))
    assert all(at[parent][1] < at[v][1] for v in at for parent in model.parents(v))
    assert max(x for x, _ in at.values()) < 2500


@both
def test_an_unknown_table_is_uniform_to_others_and_unknown_to_pgm(saved, read_as, form):
    with pytest.warns(pgm.InputWarning, match=r"uniform ones stand for P\(A\)"):
        path = saved("P(A) = ? P(B) = .5", form)
    assert engine_of(pgm.load(path)).network.unknown == [0]
    filled_in = read_as(form, path.read_text().replace("0.5 0.5", "0.2 0.8"))
    assert filled_in.probability("A") == pytest.approx(0.2)


def wide(states, chances):
    causes = ", ".join(f"C{i}=T: {chances}" for i in range(60))
    priors = " ".join(f"P(C{i}) = .1" for i in range(60))
    parents = ", ".join(f"C{i}" for i in range(60))
    return f"var E in {{{states}}} {priors} P(E | {parents}) = noisy_max({causes})"


@pytest.mark.parametrize("text", [wide("T, F", ".5"), wide("lo, mid, hi", "[.5, .3, .2]")], ids=len)
def test_a_noisy_node_of_sixty_causes_stays_small(saved, text):
    path = saved(text, "xdsl")
    assert path.stat().st_size < 40_000
    assert_same(pgm.load(path), pgm.parse(text))


def test_genies_own_noisy_max_keeps_its_order_of_states_unless_it_is_too_wide(saved, read_as):
    def without_marks(text):
        return re.sub("<property .*?</property>", "", saved(text, "xdsl").read_text())

    small = read_as("xdsl", without_marks(MIXED + FEVER))
    assert small.states("Fever") == ("high", "mild", "none")
    assert small.probability("Out=a") == pytest.approx(
        pgm.parse(MIXED + FEVER).probability("Out=a")
    )
    with pytest.warns(pgm.InputWarning, match="the states of E are read in reverse"):
        large = read_as("xdsl", without_marks(wide("lo, mid, hi", "[.5, .3, .2]")))
    assert large.probability("E=lo") == pytest.approx(0.95**60)


def test_a_noisy_max_that_genie_lacks_becomes_a_table(saved):
    text = "P(A) = .3 P(B | A) = noisy_max(A=T: .5, A=F: .1)"
    with pytest.warns(pgm.InputWarning, match=r"full tables stand for P\(B \| A\)"):
        path = saved(text, "xdsl")
    assert marginals_as_genie_reads(path)["B", "T"] == pytest.approx(0.22)


@both
def test_a_shared_table_is_written_for_each_use(saved, form):
    text = "table S = T: .9 F: .2  P(A) = .5  P(B | A) = S  P(C | A) = S"
    with pytest.warns(pgm.InputWarning, match="share"):
        assert_same(pgm.load(saved(text, form)), pgm.parse(text))


@pytest.mark.parametrize("form", ["bif", "net", "uai", "cnf", "bn"])
def test_the_other_writers_hold_a_noisy_max(saved, form):
    model = pgm.parse(MIXED + FEVER)
    again = pgm.load(saved(model, form))
    if form == "cnf":
        assert again.count(exact=True) == 1
    else:
        np.testing.assert_allclose(again.marginals().to_numpy(), model.marginals().to_numpy())


@pytest.mark.parametrize(
    ("text", "forms", "words"),
    [
        ("var A factor(A) = [1, 2]", "xml xdsl", "holds only Bayesian networks"),
        ("P(A) = .5 constraint A", "xml xdsl", "holds only Bayesian networks"),
        ("P(A) = .5 P(B | A) = noisy_or(A: 1e-400)", "xml xdsl", "beyond floats"),
        ('P("a\uffff") = .5', "xml xdsl", "cannot hold the name"),
        ("for i in 1..40 { arcs X[i] -> Y }", "xml xdsl", "too large"),
        ('P(" a") = .5', "xml", "cannot hold the name"),
        ("var A in {only} P(A) = [1]", "xdsl", "two states or more"),
    ],
)
def test_refusals_leave_no_file(saved, tmp_path, text, forms, words):
    for form in forms.split():
        with pytest.raises(pgm.Error, match=words):
            saved(text, form)
    assert list(tmp_path.iterdir()) == []
