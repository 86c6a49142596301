"""`latent` and `<->` in the language, and in all that a model can do."""

import pickle
import random
import re
import warnings
from pathlib import Path

import networkx as nx
import pytest
from causal import random_world, seeds
from hypothesis import given
from running import cli, cli_json
from tex import compile_tex

import pgm
from pgm.plugins import biasvar

GRAPH = "arcs Z -> X -> Y <-> X, Z <- U -> W  # a study\nlatent U\n"
CONFOUNDED = """P(U) = 1/2  P(X | U) = T: .8 F: .2  P(M | X) = T: .9 F: .1
P(Y | U, M) = TT: .9 TF: .5 FT: .6 FF: .1"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("text", "latent"),
    [
        ("latent Gene\narcs Gene -> Smokes", ("Gene",)),
        ('P(A) = 0.5 latent A, "b c", P("b c" | A) = T: 0.1 F: 0.2', ("A", "b c")),
        ("P(A) = 0.5  P(B | A) = T: 0.1 F: 0.2\nlatent A  # unseen\nlatent B", ("A", "B")),
        ("for i in 1..3 { arcs Z[i] -> X[i] }  latent Z[2..3]", ("Z[2]", "Z[3]")),
        ("for i in 1..2 { arcs Z[i] -> X[i]  latent Z[i] }", ("Z[1]", "Z[2]")),
        ("for i in 1..2 { arcs Z[i] -> X[i] }  latent Z", ("Z[1]", "Z[2]")),
        ("arcs A -> latent\nlatent latent", ("latent",)),
        ("arcs latent -> inferred\nlatent inferred", ("inferred",)),
        ("var S in {latent, active}  P(S) = [.5, .5]  P(B | S) = latent: 0.3  active: 0.1", ()),
        ("var S, R in {latent, b}  P(B | S, R) = b, b: .1  latent b: .2  else: .3", ()),
        ("var A, latent\np = 0.1  P(A) = p  P(latent) = p", ()),
        ("arcs A -> latent\nP(B) = 0.5  define C = latent or A", ()),
        ("arcs latent -> X  layout { latent X }  style latent { fill: gold }", ()),
        ("var X, latent in {a, b}\nconstraint X = latent\narcs X -> Y", ()),
        (
            "let latent = 0.2  let q = 0.8  P(A) = [latent q]  for i in 1..2 { var B[i] }",
            (),
        ),
    ],
)
def test_the_word_latent_is_not_reserved(text, latent):
    model = pgm.parse(text)
    assert model.latent == latent
    pgm.save(model, "m.bn")
    assert pgm.load("m.bn").latent == pickle.loads(pickle.dumps(model)).latent == latent


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("arcs Gene -> X  latent Gnee", "Did you mean Gene?"),
        ("arcs A <-> A", "joins A to itself"),
        ("arcs A -> B -> A, A <-> B", "the arcs form a cycle"),
        ("A <-> B", "Write `arcs A <-> B`"),
        ("var a, b  constraint a <-> b", "is written <=>"),
        ("arcs U -> V  latent U V", "with commas between them"),
        ("arcs A <-> B  style A <-> B { bend: left }", "takes no style"),
        ("for t in 1.. { arcs X[t-1] -> X[t] <-> Y[t] }", "holds no arc <->"),
        ("dag { X -> Y }", "dagitty's text"),
    ],
)
def test_faults_have_a_place_and_a_mend(text, message):
    with pytest.raises(pgm.Error) as raised:
        pgm.parse(text)
    assert message in str(raised.value)
    assert raised.value.place


def test_latent_changes_no_probability():
    model = pgm.parse(CONFOUNDED)
    assert model.update("latent U").marginals("do(X=T), Y") == model.marginals("do(X=T), Y")


@given(seeds)
def test_separation_sees_the_unnamed_causes(seed):
    world, rng = random_world(seed, most=8), random.Random(seed)
    model, graph = world.graph(), world.digraph()
    x, y, *known = rng.sample(world.observed, rng.randint(2, len(world.observed)))
    assert model.d_separated(x, y, known) == nx.is_d_separator(graph, x, y, set(known))
    found = nx.find_minimal_d_separator(graph, x, y, restricted=set(world.observed))
    assert (model.minimal_separator(x, y) is None) == (found is None)
    for claim in model.independencies():
        assert nx.is_d_separator(graph, set(claim.left), set(claim.right), set(claim.given))
        assert world.latent.isdisjoint(claim.left + claim.right + claim.given)
    others = set(model.variables) - {x, *model.markov_blanket(x)}
    assert not others or nx.is_d_separator(graph, {x}, others, set(model.markov_blanket(x)))
    assert set(model.ancestors(x)) == {name for name in nx.ancestors(graph, x) if name[0] == "V"}


def test_a_path_shows_the_arc():
    verdict = pgm.parse("arcs A <-> B ↔ C").ask("A ⊥ C | B")
    assert (verdict.kind, verdict.path) == ("connected", ("A", "B", "C"))
    assert "A ↔ B ↔ C is active: the collider B is observed" in str(verdict)


@pytest.mark.parametrize(
    "command",
    [
        "ask m.bn P(Y)", "ask m.bn E(Y)", "ask m.bn H(Y)", "ask m.bn P(Y[X=T])",
        "ask m.bn P(Y) --method gibbs", "marginals m.bn", "marginals m.bn --method rejection",
        "mpe m.bn", "map m.bn X", "count m.bn", "sat m.bn", "sample m.bn", "explain m.bn P(Y)",
        "draw m.bn --posteriors -o a.svg", "draw m.bn --graph moral -o a.svg", "info m.bn --cpdag",
        "learn m.bn d.csv", "score m.bn d.csv", "score m.bn d.csv --score bic",
        "predict m.bn d.csv --target Y", "biasvar m.bn d.csv", "crossval m.bn d.csv --target Y",
        "convert m.bn a.bif", "convert m.bn a.uai", "convert m.bn a.cnf", "convert m.bn a.xdsl",
    ],
)  # fmt: skip
def test_no_number_ignores_a_bidirected_arc(command):
    Path("m.bn").write_text("P(X) = 0.5  P(Y | X) = T: 0.9 F: 0.2  arcs X <-> Y")
    Path("d.csv").write_text("X,Y\n" + "T,T\nF,F\n" * 10)
    assert "with the arc X <-> Y" in cli(*command.split(), status=1).stderr


def test_info_and_show():
    Path("m.bn").write_text(GRAPH)
    [summary] = cli_json("info", "m.bn")
    assert (summary["bidirected_arcs"], summary["latent"]) == (1, ["U"])
    assert cli_json("info", "m.bn", "X")[0]["shares_a_cause_with"] == ["Y"]
    assert cli("show", "m.bn", "X", "U").stdout.split("\n")[:4] == [
        "P(X | Z) = ?", "arcs X <-> Y", "P(U) = ?", "latent U",
    ]  # fmt: skip
    graph = pgm.load("m.bn").to_networkx()
    assert (graph.graph["bidirected"], graph.nodes["U"]["latent"]) == ([("X", "Y")], True)


def test_editing_keeps_the_text():
    model = pgm.parse(GRAPH)
    assert model.update("latent W  arcs W <-> Y").to_text() == f"{GRAPH}latent W  arcs W <-> Y\n"
    assert model.rename({"U": "V"}).to_text() == GRAPH.replace("U", "V")
    for name, latent, bidirected in [("U", (), (("X", "Y"),)), ("Y", ("U",), ())]:
        text = model.without(name).to_text()
        assert "# a study" in text
        assert (pgm.parse(text).latent, pgm.parse(text).bidirected) == (latent, bidirected)
    assert model.update("latent W, Z").without("W").to_text().endswith("latent U\nlatent Z\n")


def test_the_repl():
    lines = [
        "latent Gene", "arcs Gene -> Smokes -> Tar -> Cancer <- Gene", "arcs Price <->", "  Demand",
        "arcs latent -> Tar", "expect latent ⊥ Smokes == structural",
        'expect method of identify P(Cancer | do(Smokes)) == "front door"', "save m.bn",
    ]  # fmt: skip
    assert cli("repl", input="\n".join(lines)).stdout.count("ok: ") == 2
    assert (pgm.load("m.bn").latent, pgm.load("m.bn").bidirected) == (
        ("Gene",),
        (("Price", "Demand"),),
    )


def test_other_formats_say_that_they_lose_latent():
    with pytest.warns(pgm.InputWarning, match="cannot say that data do not show U"):
        pgm.save(pgm.parse(f"{CONFOUNDED} latent U"), "m.bif")


def test_a_series_is_latent_at_every_step():
    world = pgm.load("umbrella_world").update("latent Rain")
    assert world.unroll(9).latent == tuple(f"Rain[{step}]" for step in range(10))
    days = pgm.load("umbrella_world").sample(40, {"Umbrella[4]": True}, seed=1)
    fitted = pgm.learn(world, days, restarts=1)
    assert fitted.to_text().split()[-4:] == ["latent", "Rain", "inferred", "Rain"]
    assert pgm.parse(fitted.to_text()).unroll(3).latent == world.unroll(3).latent


@pytest.mark.parametrize("declared", ["latent U", ""])
def test_no_confident_number_from_what_em_guessed(declared):
    pgm.parse(CONFOUNDED).sample(500, seed=1).to_csv("d.csv", index=False)
    Path("m.bn").write_text(f"arcs X -> M -> Y <- X <- U -> Y  # the study\n{declared}\n")
    hidden = [] if declared else ["--hidden", "U"]
    cli("learn", "m.bn", "d.csv", *hidden, "--prior", "1", "-o", "fitted.bn")
    cli("repl", "m.bn", input=f"learn d.csv {' '.join(hidden)} --prior 1\nsave")
    assert "# the study" in Path("m.bn").read_text()
    for model in map(pgm.load, ("fitted.bn", "m.bn")):
        for question in [
            lambda m: m.ask("P(Y=T | do(X=T))"),
            lambda m: m.ask("P(Y | do(X), M=T)"),
            lambda m: m.ask("P(Y=T | do(U=T))"),
            lambda m: m.ask("E(Y | do(X: 0.5))"),
            lambda m: m.ask("H(Y | do(X=T))"),
            lambda m: m.ask("P(Y[X=T]=T | X=F)"),
            lambda m: m.marginals("do(X=T)"),
            lambda m: m.mpe("do(X=T)"),
            lambda m: m.sample(1, "do(X=T)"),
            lambda m: m.estimate("P(Y | do(X=T))", method="likelihood"),
            lambda m: pgm.explain(m, "P(Y | do(X=T))"),
            lambda m: m.rename({"U": "V"}).update("P(W) = 1").ask("P(Y | do(X))"),
        ]:
            with pytest.warns(pgm.InputWarning, match="not identified"):
                question(model)
        with warnings.catch_warnings(action="error"):
            for query in (
                "P(Y | X)",
                "P(M | do(X))",
                "P(Y | do(M))",
                "P(X | do(Y))",
                "E(Y | do(M=T))",
            ):
                assert model.ask(query) is not None
    assert "not identified" in cli("ask", "fitted.bn", "P(Y=T | do(X=T))").stderr
    with pytest.warns(pgm.InputWarning, match="not identified"):
        spread = biasvar.query(
            pgm.load("m.bn"), "d.csv", "P(Y=T | do(X=T))", hidden="U", replicates=5
        )
    assert not spread.identified


def test_seeing_the_variable_ends_the_doubt():
    rows = pgm.parse(CONFOUNDED).sample(500, seed=1)
    guessed = pgm.learn(pgm.parse("arcs X -> Y <- U -> X"), rows, 1, hidden="U")
    assert "inferred U" in guessed.to_text()
    assert "inferred" not in pgm.learn(guessed, rows, 1).to_text()


def test_a_graph_is_checked_against_data(robot):
    rows = robot.sample(5000, seed=1)
    assert pgm.falsify(robot, rows).rejected == ()
    wrong = pgm.parse("arcs Rains -> Wet -> Rusty <- Metal  P(Outside) = ?")
    found = pgm.falsify(wrong, rows)
    assert str(found.rejected[0]) == "Wet ⊥ Outside"
    chances = [test.p for test in found.tests]
    assert chances == sorted(chances)
    assert found.tests[0].corrected == pytest.approx(len(chances) * chances[0])
    assert pgm.falsify(wrong.update("arcs Outside <-> Wet"), rows).rejected == ()
    counted = rows.value_counts().reset_index(name="n")
    assert pgm.falsify(wrong, counted, counts="n") == pickle.loads(pickle.dumps(found))
    rows.drop(columns="Wet").to_csv("d.csv", index=False)
    assert "latent Wet" in cli("falsify", "rusty_robot", "d.csv", status=1).stderr
    [data] = cli_json("falsify", "rusty_robot", "d.csv", "--hidden", "Wet")
    assert (data["rejected"], len(data["tests"])) == (0, 3)
    assert "implies no independence" in str(pgm.falsify(pgm.parse("arcs Rains -> Wet"), rows))


def test_the_statistic_is_that_of_the_books(robot):
    stats, rows = pytest.importorskip("scipy.stats"), robot.sample(300, seed=2)
    [test] = pgm.falsify(pgm.parse("P(Rains) = ?  P(Wet) = ?"), rows).tests
    cells = rows.value_counts(["Rains", "Wet"]).unstack()
    pearson, likelihood = (stats.chi2_contingency(cells, False, power)[0] for power in (1, 0))
    assert test.statistic == pytest.approx(min(pearson * 299 / 300, likelihood))
    assert test.p == pytest.approx(stats.chi2.sf(test.statistic, 1))


def test_latent_variables_and_their_arcs_are_dashed():
    drawing = pgm.draw(pgm.parse(GRAPH))
    lines, ids = drawing.graphviz.source.split("\n"), drawing.ids
    dashed = {
        line.split(" [")[0].strip() for line in lines if re.search('style="?[a-z,]*dashed', line)
    }
    assert dashed >= {ids["U"], f"{ids['U']} -> {ids['Z']}", f"{ids['Y']} -> {ids['X']}"}
    assert f"{ids['X']} -> {ids['Y']}" not in dashed
    assert sum("dir=both" in line for line in lines) == 1
    assert "share a latent cause" in drawing.graphviz.source


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"adjust": ("X", "Y")}, "No set will do"),
        ({"adjust": ("Z", "Y"), "adjusted": ["X"]}, "not allowed"),
        ({"adjust": ("Z", "X"), "direct": True}, "Nothing needs adjusting"),
        ({"identify": "P(Y | do(X))"}, "the hedge"),
        ({"identify": "P(Y | do(Z), W)", "slide": True}, "Doing is the same"),
        ({"path": ("Z", "Y"), "given": "X"}, "open collider"),
    ],
)
def test_pictures_of_questions(options, said):
    drawing = pgm.draw(pgm.parse(GRAPH), **options)
    assert said in drawing.graphviz.source
    [path] = drawing.save("a.tex")
    assert "latex-latex" in path.read_text("utf-8")
    compile_tex(path.resolve())


@pytest.mark.slow
def test_the_lecture_checks_itself_and_draws():
    assert cli("run", "causes").stdout.count("ok: ") >= 15
    assert len(list(Path().glob("*.pdf"))) == 7


def test_a_latent_variable_beside_a_plate():
    model = pgm.parse("for i in 1..3 { arcs U -> T[i] }  latent U")
    [path] = pgm.draw(model, plates=True).save("plate.svg")
    assert "latent: never measured" in path.read_text("utf-8")


@pytest.mark.filterwarnings("ignore:.*not identified")
@pytest.mark.parametrize(
    ("query", "is_guesswork"),
    [
        ("P(Cancer=T | do(Tar=T))", True),
        ("P(Cancer[Tar=F] | Tar=T)", True),
        ("P(Smokes=T | do(Tar=T))", False),
    ],
)
def test_a_picture_says_that_its_numbers_are_not_identified(query, is_guesswork):
    model = pgm.load("smoking").update("P(Tar | Smokes, Gene) = else: 0.5  inferred Gene")
    assert ("Not identified" in pgm.draw(model, query=query).graphviz.source) == is_guesswork


def test_the_advice_names_a_cause_that_is_new():
    with pytest.raises(pgm.Error, match=r"take that arc out.*latent U2  arcs X <- U2 -> Y"):
        pgm.parse("arcs U -> X <-> Y").query("Y")
