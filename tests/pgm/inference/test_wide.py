"""Belief propagation, bounds and the best assignment, as users meet them."""

import json
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from running import cli, cli_json
from wide import grid_edges

import pgm
from pgm.api.model import engine_of, question_of
from pgm.inference.approximations.methods import methods_named
from pgm.inference.approximations.running import Record
from pgm_solvers.approximate.best import toulbar2
from pgm_solvers.runtime.jit import tier

TREE = "P(A) = 0.3  P(B | A) = T: 0.9 F: 0.2  P(C | B) = T: 1 F: 0.4  P(D | B) = T: 0.3 F: 0"


def glass(n, seed=0):
    rng = np.random.default_rng(seed)
    lines = [f"var s{v}  factor(s{v}) = T: {rng.integers(8, 13)} F: 10" for v in range(n * n)]
    for a, b in grid_edges(n):
        alike = rng.choice([1, 2, 5, 20, 50, 100])
        lines.append(f"factor(s{a}, s{b}) = TT: {alike} FF: {alike} else: 10")
    return pgm.parse("\n".join(lines))


@pytest.fixture
def alone(monkeypatch):
    monkeypatch.setattr(toulbar2, "is_installed", lambda: False)


@pytest.mark.parametrize(
    "query",
    [
        "P(A | C=F)",
        "P(A=T, D=T | C=T)",
        "P(A, C, D)",
        "P(A | C, D)",
        "P(A, D=F | C)",
        "P(A or D | C=T)",
        "P(A=T | A=F)",
        "P(A | A=T)",
        "P(D | do(B))",
        "P(A | likelihood(D: [3, 1]))",
    ],
)
def test_on_a_tree_any_query_by_belief_propagation_is_right(query):
    model = pgm.parse(TREE)
    found, exact = model.estimate(query, method="bp").value, model.ask(query)
    if isinstance(exact, pgm.Table):
        assert (np.ma.getmaskarray(found.values) == np.ma.getmaskarray(exact.values)).all()
        found, exact = (np.ma.filled(table.values, 0) for table in (found, exact))
    assert found == pytest.approx(exact, abs=1e-12)


def test_belief_propagation_never_passes_for_exact(robot):
    found = robot.estimate(given="Rusty", method="bp")
    assert (found.converged, found.standard_error, found.low, found.samples) == (True, *[None] * 3)
    assert found.log_partition == pytest.approx(robot.log_partition("Rusty"))
    assert "≈ 0.7" in str(found)
    assert "no error bar" in str(found)
    assert pickle.loads(pickle.dumps(found)) == found
    [data] = cli_json("marginals", "rusty_robot", "Rains", "--given", "Rusty", "--method", "bp")
    assert data["marginals"]["Rains"]["T"] == found.value["Rains"]["T"]
    assert (data["method"], data["low"], data["iterations"]) == ("bp", None, found.iterations)


def test_it_says_when_it_has_not_converged():
    found = glass(4).estimate("P(s0, s5)", method="bp", iterations=2)
    assert (found.converged, found.iterations) == (False, 2)
    assert "NOT CONVERGED" in str(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "bp", "damping": 1}, "less than 1"),
        ({"method": "bp", "damping": "high"}, "less than 1"),
        ({"method": "bp", "iterations": 0}, "iterations"),
        ({"method": "gibbs", "damping": 0}, "for the method bp"),
        ({"method": "pb"}, "bp"),
    ],
)
def test_a_wrong_option_is_named(robot, options, message):
    with pytest.raises(pgm.Error, match=message):
        robot.estimate(**options)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--method bp --samples 9", "--samples needs"),
        ("--damping 0", "--damping needs --method bp"),
        ("--method gibbs --flooding", "--flooding needs --method bp"),
        ("--method bp --exact", "cannot be --exact"),
        ("--method exact,bp", "exact goes alone"),
        ("--plot p.png", "needs a --method"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(words, message):
    assert message in cli("ask", "rusty_robot", "P(Wet=T)", *words.split(), status=2).stderr


def test_impossible_evidence_is_named(robot):
    with pytest.raises(pgm.ImpossibleEvidence, match="Metal=F"):
        robot.estimate("P(Rains)", "Rusty, not Metal", method="bp")
    with pgm.limits(memory=1):
        bounds = robot.bounds("Rusty, not Metal")
    assert bounds.low == bounds.high == -math.inf
    assert json.dumps(bounds.to_json(), allow_nan=False)


def test_too_many_runs_are_refused():
    with pytest.raises(pgm.TooLarge, match="2,048 joint states"):
        glass(4).estimate(f"P({', '.join(f's{v}' for v in range(12))})", method="bp")


def test_printed_bounds_are_rounded_outwards():
    model = glass(9)
    with pgm.limits(memory="4K"):
        bounds = model.bounds("s0")
    assert bounds.low < model.log_partition("s0") < bounds.high
    heading, logs, plain, _ = (line.split() for line in str(bounds).splitlines())
    assert heading == ["Bounds", "given", "s0=T"]
    assert 0 <= bounds.low - float(logs[0]) < 1e-4
    assert 0 <= float(logs[-1]) - bounds.high < 1e-4
    assert float(plain[0]) <= math.exp(bounds.low) < math.exp(bounds.high) <= float(plain[-1])


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("chest_clinic", "XRay, Asia or Smoker"),
        ("chest_clinic", "Dyspnoea, do(Cancer), likelihood(XRay: [3, 1])"),
        ("umbrella_world", "Umbrella[1..9] = [T,T,F,T,F,F,T,T,T]"),
        ("oil_wildcatter", "Payoff > 0"),
        ("colouring", None),
    ],
)
@pytest.mark.parametrize("memory", ["2K", "1M"])
def test_bounds_take_any_evidence_on_any_kind_of_model(name, given, memory):
    model = pgm.load(name)
    truth = model.log_partition(given)
    with pgm.limits(memory=memory):
        bounds = model.bounds(given)
    assert -math.inf < bounds.low <= truth + 1e-12
    assert truth - 1e-12 <= bounds.high < math.inf


def test_bounds_with_no_time_still_hold():
    model = glass(9)
    with pgm.limits(timeout=0):
        bounds = model.bounds()
    assert -math.inf < bounds.low < model.log_partition() < bounds.high < math.inf
    assert bounds.limit == "time"


def test_an_exact_explanation_is_optimal_and_its_runners_up_are_not(robot):
    first, second = robot.most_probable(2)
    assert (first.optimal, second.optimal) == (True, False)
    assert first.log_bound == second.log_bound == first.log_weight == first.log_probability
    grid = pgm.load("ising")
    assert grid.mpe().log_weight == pytest.approx(24 * 0.5)
    assert all(each.optimal for each in grid.most_probable(2))


def test_a_wide_explanation_is_proved_though_z_is_unknown(alone):
    with pgm.limits(memory="256K", timeout=20):
        best = pgm.load("ising", let={"n": 24}).mpe("S[3,3]=1", best_effort=True)
    assert set(best.states.values()) == {"1"}
    assert (best.optimal, best.probability, best.log_probability) == (True, None, None)
    assert best.log_weight == best.log_bound == pytest.approx(0.5 * 2 * 24 * 23)
    assert "needs Z" in str(best)
    assert pickle.loads(pickle.dumps(best)) == best


@pytest.mark.slow
def test_what_is_not_proved_is_refused_or_marked(alone):
    model = glass(14)
    truth = model.mpe().log_weight
    with pgm.limits(memory="64K", timeout=3), pytest.raises(pgm.TooLarge, match="--best-effort"):
        model.mpe()
    with pgm.limits(memory="64K", timeout=1):
        best = model.mpe(best_effort=True)
    assert not best.optimal
    assert best.log_weight <= truth + 1e-9 < best.log_bound
    assert str(best).startswith("The best found")
    assert "NOT PROVED" in str(best)
    with pgm.limits(memory="64K"), pytest.raises(pgm.TooLarge, match="Without --exact"):
        model.mpe(exact=True, best_effort=True)


def test_a_refusal_names_what_would_work():
    model = (
        "var X[1..70]  for i in 1..69 { for j in i+1..70 { factor(X[i], X[j]) = TT: 2 else: 1 }}"
    )
    with pytest.raises(pgm.TooLarge, match=r"--method bp, .*; bounds .* mpe --best-effort"):
        pgm.parse(model).marginals()


@pytest.mark.slow
@pytest.mark.parametrize("distinct", [1, 100])
def test_a_noisy_or_of_a_hundred_parents_keeps_its_compact_form(distinct):
    strengths = [Fraction(300 + 3 * (i * 37 % distinct), 1000) for i in range(100)]
    causes = ", ".join(f"X[{i}]: {strength}" for i, strength in enumerate(strengths))
    model = pgm.parse(f"P(X[0..99]) = 0.01  P(Y | X[0..99]) = noisy_or({causes})")
    best = model.mpe("Y")
    assert best.optimal
    assert best.probability == pytest.approx(0.01 * 0.99**99 * max(strengths))
    assert model.mpe().probability == model.mpe("not Y").probability == pytest.approx(0.99**100)


def test_several_methods_give_what_each_does_alone(robot):
    query, methods = "P(Rains=T | Wet=F)", ("rejection", "likelihood", "gibbs", "bp")
    found = robot.estimates(query, methods=methods, samples=500, seed=3)
    assert found == tuple(robot.estimate(query, method=m, samples=500, seed=3) for m in methods)
    words = "--method", ",".join(methods), "--samples", 500, "--seed", 3, "--damping", 0
    assert cli_json("ask", "rusty_robot", query, *words) == [each.to_json() for each in found]


@pytest.mark.parametrize("method", ["rejection", "likelihood", "gibbs"])
def test_a_running_estimate_ends_at_the_estimate(robot, method):

    [chosen], record = methods_named([method], 960, 1), Record()
    found = chosen.answer(
        engine_of(robot), question_of(robot, "P(Rains=T | Rusty=T)", None), record
    )
    curve = record.curve_of_chains() if method == "gibbs" else record.curve()
    assert [part[-1] for part in curve] == pytest.approx([960, found.value, found.low, found.high])
    assert np.nanmax(curve.high - curve.low) > 2 * (found.high - found.low)


@pytest.mark.slow
def test_the_plots_name_each_method_and_the_exact_value(robot, tmp_path):
    from pypdf import PdfReader

    files = {"plot": tmp_path / "running.pdf", "traces": tmp_path / "chains.pdf"}
    robot.estimates("P(Rains | Wet=F)", methods=["gibbs", "bp"], seed=1, title="$1 & $2", **files)
    running, chains = (PdfReader(path).pages[0].extract_text() for path in files.values())
    assert all(
        words in running for words in ("$1 & $2", "Gibbs sampling", "loopy", "exact: 0.6574")
    )
    assert "R-hat 1.00" in chains
    with pytest.raises(pgm.Error, match="Add the method gibbs"):
        robot.estimates("P(Rains)", methods="likelihood", traces=files["traces"])


WIDE = [
    "boltzmann40", "denoise32", "grid20-ferro-field", "grid20-glass-field", "grid30-ferro",
    "grid30-glass", "grid40-mixed-field", "grid50-ferro-critical", "grid50-glass", "ldpc240",
    "potts24", "regular300",
]  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("name", WIDE)
def test_the_corpus(corpus, name):

    known = json.loads((corpus / "wide" / "answers.json").read_text())[f"{name}.uai.gz"]
    model, ten = pgm.load(corpus / "wide" / f"{name}.uai.gz"), math.log(10)
    with tier.using("numba"):
        beliefs = model.estimate(method="bp")
        with pgm.limits(memory="16M", timeout=60):
            bounds = model.bounds()
        with pgm.limits(memory="16M", timeout=2):
            best = model.mpe(best_effort=True)
    assert -math.inf < bounds.low <= bounds.high <= known["wmb_upper_log10_z"] * ten
    if known["log10_z"] is not None:
        assert bounds.low - 1e-8 <= known["log10_z"] * ten <= bounds.high + 1e-8
    if known["bp"] == "converges":
        assert beliefs.converged
        assert beliefs.log_partition / ten == pytest.approx(known["bethe_log10_z"], abs=1e-8)
        for variable, expected in known["bp_marginals"].items():
            found = beliefs.value[model.variables[int(variable)]].values
            assert found == pytest.approx(expected, abs=1e-8)
    optimum = known["optimal_log10"] * ten
    assert best.log_weight - 1e-5 <= optimum <= best.log_bound + 1e-5
    assert not best.optimal or best.log_weight == pytest.approx(optimum, abs=1e-5)


def test_the_budget_does_not_count_the_tables_that_a_model_expands_to(alone):
    causes = "X[1..20]"
    text = f"P({causes}) = 0.1  P(Y | {causes}) = noisy_or({causes}: 0.5)  define Z = X[1] xor Y"
    given = "Z, X[2] or X[3]"
    with pgm.limits(memory=100):
        bounds = pgm.parse(text).bounds(given)
        belief = pgm.parse(text).estimate("P(Y=T)", given, method="bp")
    with pgm.limits(memory=100, timeout=0.5):
        best = pgm.parse(text).mpe(given, best_effort=True)
    assert -math.inf < bounds.low <= pgm.parse(text).log_partition(given) <= bounds.high
    assert 0 < belief.value < 1
    assert best.log_weight <= pgm.parse(text).mpe(given).log_weight + 1e-9 <= best.log_bound + 2e-9


def test_a_wide_projected_formula_has_a_best_assignment(alone, tmp_path):
    pairs = [f"-{a} -{b} 0" for a in range(1, 71) for b in range(1, a)]
    lines = [f"p cnf 70 {len(pairs) + 1}", "c p show 1 2 3 0", "2 3 0", *pairs]
    lines += ["c p weight 3 0.9 0", "c p weight -3 0.1 0"]
    (path := tmp_path / "one.cnf").write_text("\n".join(lines))
    best = pgm.load(path).mpe()
    assert (list(best.states.values()), best.optimal) == (["F", "F", "T"], True)
    assert best.probability == pytest.approx(0.9)


def test_a_sampler_that_fails_on_a_grid_says_so():
    grid = pgm.load("ising", let={"n": 12})
    with pytest.raises(pgm.Error, match="none of 100 draws was accepted"):
        grid.estimate("P(S[2,2]=1)", method="rejection", samples=100, seed=1)
    assert "Do not use" in str(
        grid.estimate("P(S[2,2]=1)", method="likelihood", samples=100, seed=1)
    )
