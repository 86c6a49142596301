"""The corpus's causal graphs and models, with answers that other programs have checked."""

import json

import numpy as np
import pytest

import pgm


def read(corpus, name):
    return json.loads((corpus / "causal" / name).read_text("utf-8"))


def listed(states):
    return ", ".join(f'"{name}"="{state}"' for name, state in states.items())


def test_graphs(corpus, tmp_path):
    graphs = read(corpus, "graphs.json")
    assert len(graphs) >= 102
    for graph in graphs:
        lines = [f'var "{name}"' for name in graph["nodes"]]
        lines += [f'arcs "{a}" -> "{b}"' for a, b in graph["arcs"]]
        lines += [f'arcs "{a}" <-> "{b}"' for a, b in graph["bidirected"]]
        lines += [f'latent "{name}"' for name in graph["latent"]]
        [x], [y] = graph["exposure"], graph["outcome"]
        lines.append(f'style "{x}" {{ mark: exposure }}  style "{y}" {{ mark: outcome }}')
        pgm.save(pgm.parse("\n".join(lines)), tmp_path / "graph.dag")
        model = pgm.load(tmp_path / "graph.dag")
        for direct, key in ((False, "total_effect_sets"), (True, "direct_effect_sets")):
            found = model.adjustment_sets(direct=direct)
            assert sorted(map(sorted, found)) == sorted(map(sorted, graph[key])), graph["name"]
        assert set(model.instruments(x, y)) == set(graph["instruments"]), graph["name"]
        assert bool(model.identify()) == graph["identifiable"], graph["name"]


def model_of(entry):
    states, tables = entry["states"], entry["tables"]
    arcs = [(parent, table["child"]) for table in tables for parent in table["parents"]]
    numbers = {
        t["child"]: np.reshape(t["values"], [len(states[v]) for v in (*t["parents"], t["child"])])
        for t in tables
    }
    model = pgm.network(arcs, states, numbers)
    return model.update(f"latent {', '.join(entry['latent'])}") if entry["latent"] else model


def test_effects(corpus):
    models, lacking = read(corpus, "numbers.json"), []
    assert len(models) >= 26
    for entry in models:
        model = model_of(entry)
        seen = [name for name in model.variables if name not in model.latent]
        rows = model.query(*seen).to_pandas().reset_index(name="n")
        for query in entry["queries"]:
            after = ", ".join(filter(None, [f"do({listed(query['do'])})", listed(query["given"])]))
            text, truth = f"P({listed(query['outcome'])} | {after})", query["p"]
            assert model.ask(text) == pytest.approx(truth, abs=1e-12)
            found = pgm.effect(model, rows, text, counts="n")
            assert found.identifiable == query["identifiable"], (entry["name"], text)
            assert found.bounds[0] - 1e-9 <= truth <= found.bounds[1] + 1e-9
            if "bounds" in query:
                assert found.bounds == pytest.approx(query["bounds"], abs=1e-9)
            if found.identifiable and found.value is None:
                lacking.append((entry["name"], text))
    # Rifleman A never holds fire when B shoots, so no data can show what would happen then.
    assert [name for name, _ in lacking] == ["firing_squad"]


def test_counterfactuals(corpus):
    for entry in read(corpus, "numbers.json"):
        for query in entry["counterfactuals"]:
            world, outcome = listed(query["had"]), query["outcome"].items()
            event = ", ".join(f'"{name}"[{world}]="{state}"' for name, state in outcome)
            found = model_of(entry).probability(event, query["given"])
            assert found == pytest.approx(query["p"], abs=1e-12), entry["name"]
