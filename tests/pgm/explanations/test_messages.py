"""Junction trees have their defining properties, and their messages give the true marginals."""

import json
import pickle
from fractions import Fraction
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from enumeration import joint, random_evidence, random_graph, summed
from running import cli, cli_json
from tex import compile_tex

import pgm
from pgm.explanations.explanation import explanation_of_messages, working_of
from pgm.inference.answer import Question
from pgm.inference.conditions import Observation
from pgm.inference.engine import Engine
from pgm.language.names import Domain, Variables
from pgm.networks.network import Network


@pytest.fixture(scope="module")
def clinic():
    return pgm.load("chest_clinic")


def worked(model, query=None, given=None, **options):
    return pgm.explain(model, query, given, messages=True, **options)


def assert_is_junction_tree(tree, model):
    """The cliques are the maximal ones of the induced graph, with the running intersection."""
    induced = model.moral_graph()
    left = induced.copy()
    assert sorted(tree.order) == sorted(model.variables)
    for name in tree.order:
        fill_in = list(combinations(left[name], 2))
        induced.add_edges_from(fill_in)
        left.add_edges_from(fill_in)
        left.remove_node(name)
    assert sorted(map(sorted, tree.cliques)) == sorted(map(sorted, nx.find_cliques(induced)))
    joined = nx.Graph(tree.edges)
    joined.add_nodes_from(range(len(tree.cliques)))
    assert nx.is_tree(joined)
    assert len(tree.cliques) - 1 in nx.center(joined)
    for name in model.variables:
        holding = [at for at, clique in enumerate(tree.cliques) if name in clique]
        assert nx.is_connected(joined.subgraph(holding))
        assert any({name, *model.parents(name)} <= set(tree.cliques[at]) for at in holding)


@pytest.mark.parametrize("seed", range(40))
def test_any_order_of_any_graph_gives_a_junction_tree(seed):
    rng = np.random.default_rng(seed)
    names = [f"V{v}" for v in range(rng.integers(1, 14))]
    arcs = [pair for pair in combinations(names, 2) if rng.random() < 0.2]
    model = pgm.network(arcs, states=dict.fromkeys(names, ("a", "b")))
    first = rng.permutation(names)[: rng.integers(len(names) + 1)].tolist()
    tree = model.junction_tree(order=first)
    assert list(tree.order[: len(first)]) == first
    assert_is_junction_tree(tree, model)
    found = worked(model, order=first).to_json()
    assert found.items() >= tree.to_json().items()
    links = [*arcs, *found["married"], *found["fill_in"]]
    within = {frozenset(pair) for clique in tree.cliques for pair in combinations(clique, 2)}
    assert len(links) == len(within)
    assert set(map(frozenset, links)) == within


@pytest.mark.parametrize("seed", range(60))
def test_the_beliefs_are_the_true_marginals(seed):
    rng = np.random.default_rng(seed)
    graph = random_graph(rng, zeros=0.1)
    evidence, count = random_evidence(rng, graph), len(graph.sizes)
    domains = [Domain([f"s{state}" for state in range(size)]) for size in graph.sizes]
    names = Variables([f"V{v}" for v in range(count)], domains)
    network, whole = Network(names, graph, frozenset()), joint(graph, evidence)
    question = Question(network, given=[Observation(names, *pair) for pair in evidence.items()])
    first, exact = rng.permutation(count)[:2].tolist(), seed % 2 == 0
    if not whole.any():
        with pytest.raises(pgm.ImpossibleEvidence):
            explanation_of_messages(Engine(network), question, first, exact=exact)
        return
    found = explanation_of_messages(Engine(network), question, first, exact=exact).to_json()

    def assert_equal(values, truth):
        numbers, truth = list(map(Fraction, values)), list(truth)
        assert numbers == (truth if exact else pytest.approx(truth, rel=1e-12))

    for belief in found["beliefs"]:
        scope = [names.numbers[name] for name in belief["variables"]]
        assert_equal(belief["values"], summed(whole, scope).ravel()[:32])
    assert_equal([found["total"]], [whole.sum()])
    for variable, marginal in enumerate(found["answer"]["marginals"].values()):
        assert_equal(marginal.values(), summed(whole, [variable]) / whole.sum())


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("chest_clinic", "XRay, not Smoker"),
        ("chest_clinic", "likelihood(Cancer: [3, 1]), Asia or Dyspnoea"),
        ("chest_clinic", "do(Either=T), Dyspnoea"),
        ("chest_clinic", "do(Cancer: 1/3), XRay"),
        ("four_clauses", "x"),
        ("misconception", None),
        ("oil_wildcatter", None),
        ("umbrella_world", "Umbrella[1..3] = [T, T, F]"),
    ],
)
def test_the_marginals_are_the_engines(name, given):
    model = pgm.load(name)
    found = worked(model, given=given, exact=True).to_json()
    assert found["answer"] == model.marginals(given, exact=True).to_json()


@pytest.mark.parametrize(
    "query", ["P(Cancer | XRay=T)", "P(Asia, Dyspnoea)", "P(Asia | XRay)", "P(XRay | do(Smoker))"]
)
def test_a_query_is_what_its_clique_believes(clinic, query):
    working = working_of(worked(clinic, query, exact=True))
    question, belief = working.question, working.numbers.summed_to(working.asked)
    weights = belief.aligned(question.scope)
    totals = weights.sum(tuple(range(len(question.conditions), weights.ndim)), keepdims=True)
    assert (weights / totals == clinic.ask(query, exact=True).values).all()
    assert working.answer == clinic.ask(query, exact=True)


def test_the_chest_clinic_is_worked_as_in_the_books(clinic):
    explanation = worked(clinic, given="XRay", order=["Asia", "XRay", "Tuberculosis", "Smoker"])
    found, text = explanation.to_json(), str(explanation)
    assert found["married"] == [["Tuberculosis", "Cancer"], ["Bronchitis", "Either"]]
    assert (found["fill_in"], found["width"]) == ([["Cancer", "Bronchitis"]], 2)
    assert len(found["messages"]) == 10
    assert found["messages"][0]["table"]["values"] == pytest.approx([0.0104, 0.9896])
    assert "μ₁(Tuberculosis) = Σ_Asia ψ₁(Asia, Tuberculosis)" in text
    assert "add up to P(XRay=T) = 0.11029." in text


def test_only_what_fits_no_clique_changes_the_tree(clinic):
    own = clinic.junction_tree().to_json()["cliques"]
    given = "XRay, likelihood(Asia: [1, 2]), Cancer or Either"
    assert worked(clinic, "P(Smoker, Cancer)", given).to_json()["cliques"] == own
    joined = worked(clinic, given="Asia or XRay")
    assert any({"Asia", "XRay"} <= set(clique) for clique in joined.to_json()["cliques"])
    assert "needs {Asia, XRay} in one clique" in str(joined)
    assert worked(clinic, given="do(Either=T)").to_json()["married"] == [["Bronchitis", "Either"]]


def test_tables_with_no_numbers_leave_the_equations():
    explanation = worked(pgm.parse("arcs A -> B -> C"), "P(A | C=T)", order=["A", "C"])
    assert "μ₁(B) = Σ_A ψ₁(A, B)" in str(explanation)
    assert "needs numbers for P(A), P(B | A) and P(C | B)" in str(explanation)
    assert explanation.to_json()["answer"] is None


def test_no_symbol_is_a_name_of_the_model():
    model = pgm.parse("var phi, mu, C  factor(phi, mu) = else: 2  factor(mu, C) = else: 3")
    found = worked(model).to_json()
    first = found["potentials"][0]
    assert [first["inputs"][0][0], first["output"][0], found["messages"][0]["output"][0]] == [
        *"ψχη"
    ]


def test_results_compare_by_value_and_pickle(clinic):
    tree, explanation = clinic.junction_tree(), worked(clinic, given="XRay")
    assert tree == pickle.loads(pickle.dumps(tree)) != clinic.junction_tree(order="Either")
    assert "{Asia, Tuberculosis}" in tree._repr_html_()
    copied = pickle.loads(pickle.dumps(explanation))
    assert copied == explanation != worked(clinic)
    assert working_of(copied).to_json() == explanation.to_json()


def test_the_command_writes_every_format(clinic, tmp_path):
    words = ["explain", "chest_clinic", "--messages", "--given", "XRay", "--order", "Either"]
    explanation = worked(clinic, given="XRay", order="Either")
    assert cli_json(*words) == [explanation.to_json()]
    assert "### Message 1: from clique 1" in cli(*words, "--format", "markdown").stdout
    cli(*words, "-o", tmp_path / "working.json")
    assert json.loads((tmp_path / "working.json").read_text()) == explanation.to_json()


def test_a_script_can_expect_the_answer_of_a_working():
    line = "expect explain P(Wet=T) --messages == "
    assert "ok: " in cli("repl", "rusty_robot", input=f"{line}53/250").stdout
    assert "but it is 53/250" in cli("repl", "rusty_robot", input=f"{line}1/2", status=1).stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"forward": True}, "no forward or keep_barren"),
        ({"keep_barren": True}, "no forward or keep_barren"),
        ({"order": ["Asia", "Asia"]}, "Asia is listed twice"),
        ({"order": "Smokr"}, "Did you mean Smoker"),
        ({"given": "Cancer, not Either"}, "Cancer=T and Either=F cannot hold together"),
    ],
)
def test_faults_are_named(clinic, options, words):
    with pytest.raises(pgm.Error, match=words):
        worked(clinic, **options)


def test_an_unnamed_common_cause_has_no_tree():
    with pytest.raises(pgm.Error, match="A <-> B"):
        pgm.parse("arcs A <-> B").junction_tree()


def test_large_tables_are_left_out_and_long_lists_abridged():
    causes = ", ".join(f"C[{i}]: 0.3" for i in range(1, 23))
    wide = pgm.parse(f"for i in 1..22 {{ P(C[i]) = 0.1 }}  P(E | C[1..22]) = noisy_or({causes})")
    text = str(worked(wide, order=wide.variables))
    assert "The arithmetic is left out" in text
    assert "the first 60 of 231 links" in text
    chain = pgm.parse("P(X[0]) = 0.5  for i in 1..70 { P(X[i] | X[i-1]) = T: 0.3  F: 0.6 }")
    explanation = worked(chain)
    assert str(explanation).count("the first 60 of 69 messages") == 2
    assert len(explanation.to_json()["messages"]) == 138


def test_a_wide_model_has_a_tree(corpus):
    grid = pgm.load(corpus / "wide" / "grid50-glass.uai.gz")
    tree = grid.junction_tree(order=grid.variables)
    assert (tree.width, len(tree.edges)) == (50, len(tree.cliques) - 1)
    assert len(str(tree).splitlines()) < 50


@pytest.mark.parametrize("name", ["alarm", "insurance"])
def test_other_peoples_networks(corpus, name):
    model = pgm.load(corpus / "networks" / f"{name}.bif.gz")
    assert_is_junction_tree(model.junction_tree(), model)
    given = {model.variables[-1]: model.states(model.variables[-1])[0]}
    assert working_of(worked(model, given=given)).answer == model.marginals(given)


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "chest_clinic",
        "ising",
        r'P("a&b $x$ %") = 0.5  P("{\\}_#" | "a&b $x$ %") = else: 0.3  P(C | "{\\}_#") = else: 0.1'
        f"  P({'W' * 90}) = 0.5",
    ],
)
def test_the_latex_stays_on_the_page(text, tmp_path):
    model = pgm.parse(text) if "=" in text else pgm.load(text)
    (tmp_path / "working.tex").write_text(worked(model).to_latex(), "ascii")
    assert "Missing character" not in compile_tex(tmp_path / "working.tex")
