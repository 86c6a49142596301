"""The CPDAG, against the equivalence classes of all the DAGs on four variables."""

import pickle
from collections import defaultdict

import pytest
from graphs import all_dags, arcs_of
from running import cli, cli_json

import pgm
from pgm_solvers.graphs.equivalence import cpdag
from pgm_solvers.structure.sets import members


def test_an_arc_is_directed_if_all_the_equivalent_graphs_with_the_known_arcs_have_it():
    classes = defaultdict(list)
    for graph in all_dags(4):
        arcs = arcs_of(graph)
        links = frozenset(map(frozenset, arcs))
        colliders = {
            (a, c, b) for a, c in arcs for b, d in arcs if c == d and a != b and {a, b} not in links
        }
        classes[links, frozenset(colliders)].append(graph)
    assert len(classes) == 185
    for graphs in classes.values():
        for graph in graphs:
            arcs = sorted(arcs_of(graph))
            for known in ([], *([arc] for arc in arcs), *zip(arcs, arcs[2:], strict=False)):
                alike = [arcs_of(other) for other in graphs if arcs_of(other).issuperset(known)]
                assert set(cpdag(list(map(members, graph)), known).arcs) == set.intersection(*alike)


def test_equivalent_models_have_equal_cpdags_that_pickle():
    one, other = (pgm.parse(f"arcs {arcs}").cpdag() for arcs in ("A -> B -> C", "C -> B -> A"))
    assert one == other == pickle.loads(pickle.dumps(one)) != pgm.parse("arcs A -> B <- C").cpdag()
    assert (one.arcs, one.edges) == ((), (("A", "B"), ("B", "C")))


def test_the_data_get_no_credit_for_what_is_known():
    model = pgm.parse("arcs A -> C <- B, C -> D")
    assert model.cpdag([("A", "C")]).assumed == (("A", "C"),)
    assert model.cpdag([("A", "C"), ("B", "C")]).assumed == model.cpdag().arcs


def test_a_long_chain_and_a_wide_star_are_sorted_out():
    assert (
        len(pgm.parse("arcs A -> X[0] <- B for i in 1..3000 { arcs X[i-1] -> X[i] }").cpdag().arcs)
        == 3002
    )
    star = pgm.parse("for i in 1..3000 { arcs C -> X[i] }").cpdag()
    assert len(star.edges) == 3000
    assert len(str(star).splitlines()) < 20


def test_what_has_no_cpdag_is_refused():
    with pytest.raises(pgm.Error, match="factors or constraints"):
        pgm.parse("arcs A -- B").cpdag()
    with pytest.raises(pgm.Error, match="no arc B -> A"):
        pgm.parse("arcs A -> B").cpdag([("B", "A")])


def test_the_command_and_the_picture_say_what_is_not_directed(tmp_path):
    [found] = cli_json("info", "sprinkler", "--cpdag")
    assert found["edges"] == [["Cloudy", "Rain"], ["Cloudy", "Sprinkler"]]
    cli("draw", "sprinkler", "--graph", "cpdag", "-o", path := tmp_path / "cpdag.dot")
    source = path.read_text()
    assert source.count("dir=none") == 2
    assert "no proof of cause" in source
    assert "do not direct" in source
    for options in (["--cpts"], ["--path", "Rain", "Cloudy"], ["--given", "do(Rain=T)"]):
        assert (
            "direction"
            in cli("draw", "sprinkler", "--graph", "cpdag", "-o", path, *options, status=1).stderr
        )


def test_strength_is_drawn_as_thickness(tmp_path):
    model = pgm.parse("arcs A -> B -> C -> D")
    drawing = pgm.draw(model, strengths={("A", "B"): 1, ("C", "B"): 0.5})
    for width in ("5", "2.7", "0.4"):
        assert f"penwidth={width}" in drawing.graphviz.source
    drawing.save(tmp_path / "thick.tikz")
    assert (
        len(
            {
                line.split("line width=")[-1][:12]
                for line in (tmp_path / "thick.tikz").read_text().splitlines()
                if "\\draw[arc" in line
            }
        )
        == 3
    )
    with pytest.raises(pgm.Error, match="from 0 to 1"):
        pgm.draw(model, strengths={("A", "B"): 2})
