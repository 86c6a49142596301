"""What a user could rely on in a release, as plain data that a later release is compared with.

Run as a script with a release installed, it writes that release's records and pickles:

    python tests/release/recording.py tests/release/version_1
"""

import contextlib
import dataclasses
import inspect
import json
import os
import pickle
import re
import shlex
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from importlib.metadata import distribution
from pathlib import Path

import click
import numpy as np
import pandas as pd
from click.testing import CliRunner

import pgm
from pgm import plugins
from pgm.plugins import biasvar
from pgm.shell.cli import program

VERSION_1 = Path(__file__).parent / "version_1"
MODELS = ("everything", "weights", "structure", "unreserved", "pasted", "saved", "learned")
PROTOCOLS = (0, 4, 5)

# Between them, these print every kind of JSON object.
JSON_COMMANDS = """
ask rusty_robot P(Rains=T)
ask rusty_robot P(Rains|Wet)
ask rusty_robot Rains⊥Wet
ask rusty_robot P(Rains=T) --method rejection --seed 1
ask rusty_robot P(Rains) --method gibbs --seed 1
marginals rusty_robot
marginals rusty_robot --method likelihood --seed 1
mpe rusty_robot
map rusty_robot Rains
count four_clauses
count four_clauses --competition
sat four_clauses
explain rusty_robot P(Rains|Rusty)
explain four_clauses --format latex
independencies rusty_robot
info rusty_robot
info rusty_robot Rains Rusty
show rusty_robot
show rusty_robot Wet
check rusty_robot missing.bn faulty.bn
examples
examples rusty_robot
learn rusty_robot robots.csv
predict rusty_robot robots.csv --target Wet
score rusty_robot robots.csv
biasvar rusty_robot robots.csv --replicates 5 --truth rusty_robot
biasvar rusty_robot robots.csv --replicates 5 --query P(Wet=T) --truth rusty_robot
biasvar rusty_robot robots.csv --replicates 5 --target Wet --prior 1 --unlabelled robots.csv
biasvar rusty_robot robots.csv --replicates 5 --target Wet --prior 1 --vary size
crossval rusty_robot robots.csv --target Wet --folds 2 --prior 1 --prior 2
""".strip().splitlines()


def run(*words, input=None):
    return CliRunner().invoke(program, words, input, catch_exceptions=False, prog_name="pgm")


# The interface


def parameters(function):
    """Return the name, kind and default of each parameter, in order."""
    return [
        [name, parameter.kind.name, repr(parameter.default)]
        for name, parameter in inspect.signature(function).parameters.items()
    ]


def python_name(thing):
    """Return how a function is called, or the bases and public members of a class."""
    if not callable(thing):
        return {}
    if not inspect.isclass(thing):
        return {"parameters": parameters(thing)}
    members = {name: {} for name in dir(thing) if not name.startswith("_")}
    for name, member in inspect.getmembers(thing, inspect.isfunction):
        is_ours = member.__module__.startswith("pgm")
        if is_ours and name in members:
            members[name] = {"parameters": parameters(member)}
    record = {"members": members}
    if dataclasses.is_dataclass(thing):
        members.update(
            {field.name: {} for field in dataclasses.fields(thing) if field.name[0] != "_"}
        )
    if thing in (pgm.TableSets, pgm.Data, pgm.Error, pgm.ImpossibleEvidence, plugins.Report):
        record["parameters"] = parameters(thing)
    bases = (Exception, UserWarning, Mapping, pgm.Error)
    record["bases"] = {base.__name__: {} for base in bases if issubclass(thing, base)}
    return record


def python_names():
    return {
        module.__name__: {name: python_name(getattr(module, name)) for name in module.__all__}
        for module in (pgm, plugins, biasvar)
    }


def command_line(command):
    """Return a command's arguments in order, and its options by each of their spellings."""
    arguments, options = [], {}
    for parameter in command.params:
        facts = {"values": parameter.nargs, "required": parameter.required}
        if isinstance(parameter, click.Argument):
            arguments.append(facts)
            continue
        facts |= {"flag": parameter.is_flag, "repeats": parameter.multiple}
        if isinstance(parameter.default, str | int | float):
            facts["default"] = parameter.default
        if isinstance(parameter.type, click.Choice):
            facts["choices"] = {choice: {} for choice in parameter.type.choices}
        options |= dict.fromkeys(parameter.opts, facts)
    return {"arguments": arguments, "options": options}


def shell_commands():
    context = click.Context(program)
    commands = {name: program.get_command(context, name) for name in program.list_commands(context)}
    return {name: command_line(command) for name, command in (commands | {"": program}).items()}


def repl_commands():
    """Return the options that the REPL's help lists for each command, and the settings."""
    listed = re.findall(r"^  ([a-z]+)  ", run(input="help").stdout, re.MULTILINE)
    record = {}
    for name in [*listed, "exit"]:
        lines = run(input=f"help {name}").stdout.partition("Options:")[2].splitlines()
        options = (
            line.split()[0] for line in lines if line.startswith("  -") and "--help" not in line
        )
        record[name] = {option.rstrip(","): {} for option in options}
    settings = {line.split()[0]: {} for line in run(input="set").stdout.splitlines()}
    return {"commands": record, "settings": settings}


def entry_points():
    return {f"{e.group}: {e.name}": e.value for e in distribution("pgm-dsl").entry_points}


def keys_of(data):
    """Return the keys of JSON data at every depth, with the members of a list merged."""
    members = data if isinstance(data, list) else [data]
    objects = [member for member in members if isinstance(member, dict)]
    values = {}
    for found in objects:
        for key, value in found.items():
            values.setdefault(key, []).extend(value if isinstance(value, list) else [value])
    return {key: keys_of(inner) for key, inner in values.items()}


def json_keys(line):
    printed = run(*shlex.split(line), "--json").stdout.splitlines()
    return keys_of([json.loads(text) for text in printed])


# What users stored


def caught(action):
    try:
        action()
    except (pgm.Error, pgm.InputWarning) as error:
        return error
    raise AssertionError("nothing was raised")


def within(action, **limits):
    with pgm.limits(**limits):
        action()


def used(data_or_sets, action):
    """Return the value once it has been used, and so holds whatever it caches."""
    action(data_or_sets)
    return data_or_sets


def warned():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        pgm.learn(
            pgm.parse("arcs A -> B"), pd.DataFrame({"A": ["x", "X2"], "B": ["u", "v"], "n": 1})
        )


def picklable_values():
    """Return one of each kind of model, result and error, by name."""
    models = {name: pgm.load(f"{name}.bn") for name in MODELS}
    everything, weights = models["everything"], models["weights"]
    robot = pgm.parse(run("examples", "rusty_robot").stdout)
    formula = pgm.parse(run("examples", "four_clauses").stdout)
    evidence = "Alarm, Late or Lucky, Red in {1, 2}, do(Sunday=F), likelihood(Late: [0.8, 0.2])"
    gaps = pd.read_csv("robots.csv", dtype=str)
    gaps.loc[::3, "Wet"] = None
    halves = [[row % 2 == half for row in range(len(gaps))] for half in (0, 1)]
    everything.d_separated("Red", "Blue")
    few = {"replicates": 5, "prior": 1}
    return {
        **{f"model {name}": model for name, model in models.items()},
        "model projected": pgm.load("projected.cnf"),
        "model from Python": pgm.network([("A", "B")], tables={"A": 0.5, "B": np.eye(2)}),
        "model fitted": pgm.learn(models["structure"], "robots.csv", prior=1),
        "table": everything.query("Sky", "Lucky", given=evidence),
        "table exact": everything.ask("P(Total | do(Red))", exact=True),
        "table with undefined rows": robot.ask("P(Wet | Metal, Rusty)"),
        "table of a variable": everything.table("Alarm"),
        "table of the marginals": robot.marginals("Wet")["Rains"],
        "marginals": everything.marginals(evidence),
        "marginals exact": weights.marginals({"A": True}, exact=True),
        "assignment": everything.mpe("Alarm"),
        "assignment exact": robot.map("Rains", given="Rusty", exact=True),
        "satisfiability": weights.sat(),
        "unsatisfiability": weights.sat("A, not C"),
        "verdict": robot.ask("Wet ⊥ Rusty | Metal=F"),
        "independencies": robot.independencies(),
        "estimate": robot.estimate("P(Rains or Wet)", method="rejection", samples=200, seed=1),
        "estimate table": robot.estimate("P(Rains)", "Wet", method="gibbs", samples=480, seed=1),
        "estimate marginals": robot.estimate(method="likelihood", samples=200, seed=1),
        "explanation": pgm.explain(robot, "P(Rains | Rusty=T)"),
        "explanation exact": pgm.explain(everything, "P(Sky=grey)", evidence, exact=True),
        "explanation of a count": pgm.explain(formula, order=["w", "v", "u", "x"]),
        "explanation without numbers": pgm.explain(models["structure"], "P(Wet)"),
        "drawing": pgm.draw(robot, cpts=True),
        "report": plugins.Report("two roots", {"roots": ["A", "B"]}),
        "data": pgm.encode(models["structure"], "robots.csv"),
        "data used": used(pgm.encode(robot, gaps), lambda data: data.learn(prior=1)),
        "sets": pgm.encode(robot, gaps).fit(halves, prior=1),
        "sets used": used(
            pgm.encode(robot, gaps).fit(halves, prior=1),
            lambda sets: sets.ask("P(Wet | do(Rains=T), Metal or Rusty)"),
        ),
        "spread": biasvar.query(robot, "robots.csv", "P(Wet=T)", **few),
        "decomposition": biasvar.predictions(robot, "robots.csv", "Wet", **few),
        "comparison": biasvar.compare({"a": robot}, "robots.csv", "Wet", priors=[1, 2], folds=2),
        "error": caught(lambda: robot.ask("P(Rains")),
        "error of a name": caught(lambda: robot.ask("P(Rians)")),
        "errors": caught(lambda: pgm.parse(Path("faulty.bn").read_text())),
        "impossible evidence": caught(lambda: robot.marginals("Rusty, not Metal")),
        "too large": caught(lambda: within(robot.mpe, memory=16)),
        "timed out": caught(lambda: within(robot.marginals, timeout=-1)),
        "warning": caught(warned),
    }


def model_facts(model):
    facts = {name: [model.states(name), model.parents(name)] for name in model.variables}
    with contextlib.suppress(pgm.Error):  # It may have tables without numbers.
        facts["Z"] = model.count(exact=True)
    with contextlib.suppress(pgm.Error):  # It may also be no distribution.
        facts["marginals"] = model.marginals(exact=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(pgm.Error):
        pgm.save(model, path := Path(folder, "saved.bn"))
        facts["rows of data"] = path.read_text("utf-8").count("# n = ")
    return {"variables": model.variables, **facts}


def contents(value):
    """Return all that the public interface can read from a value, as JSON data."""
    match value:
        case None | bool() | int() | float() | str():
            return value
        case Fraction() | Decimal():
            return str(value)
        case np.ndarray() | np.generic():
            return contents(value.tolist())
        case pd.DataFrame():
            return contents(value.to_dict("split"))
        case list() | tuple():
            return [contents(member) for member in value]
        case dict():
            return {key: contents(member) for key, member in value.items()}
        case pgm.Model():
            facts = model_facts(value)
        case pgm.Drawing():
            facts = {"frames": [frame.source for frame in value.frames], "ids": value.ids}
        case pgm.Explanation():
            facts = {"json": value.to_json(), "text": str(value), "latex": value.to_latex()}
        case pgm.Data():
            facts = {"codes": value.codes, "weights": value.weights, "index": list(value.index)}
            facts |= {"model": value.model, "Wet": value.learn(prior=1).probability("Wet")}
        case pgm.TableSets():
            facts = {"tables": value.tables, "counts": value.counts, "Wet": value.ask("P(Wet=T)")}
        case pgm.Error():
            facts = {"text": str(value), "clash": getattr(value, "clash", None)}
            facts["problems"] = [problem.to_json() for problem in value.problems]
        case pgm.InputWarning():
            facts = {"text": str(value)}
        case _ if hasattr(value, "to_json"):
            facts = {"json": value.to_json(), "prints": bool(str(value) and value._repr_html_())}
        case _:
            facts = vars(value)
    public = [getattr(module, name) for module in (pgm, biasvar) for name in module.__all__]
    classes = (
        kind.__name__ for kind in public if inspect.isclass(kind) and isinstance(value, kind)
    )
    return {"is a": dict.fromkeys(classes, True), **contents(facts)}


def pages_of(explanation):
    return len(pgm.draw(explanation).frames)


def write_json(path, data):
    """Write a line for each member of each part, which keeps the file short and easy to search."""
    parts = []
    for part, members in data.items():
        lines = (
            f"  {json.dumps(k)}: {json.dumps(v, ensure_ascii=False)}" for k, v in members.items()
        )
        parts.append(f" {json.dumps(part)}: {{\n" + ",\n".join(lines) + "\n }")
    Path(path).write_text("{\n" + ",\n".join(parts) + "\n}\n", "utf-8")


def main():
    os.chdir(sys.argv[1])
    warnings.simplefilter("ignore", pgm.InputWarning)
    run("sample", "rusty_robot", "-n", "60", "--seed", "1", "-o", "robots.csv")
    run("convert", "everything.bn", "saved.bn")
    run("learn", "structure.bn", "robots.csv", "--prior", "1", "-o", "learned.bn")
    interface = {
        **python_names(),
        "shell": shell_commands(),
        "repl": repl_commands(),
        "entry points": entry_points(),
        "json": {line: json_keys(line) for line in JSON_COMMANDS},
    }
    write_json("interface.json", interface)

    values = picklable_values()
    for protocol in PROTOCOLS:
        pickles = {}
        for name, value in values.items():
            with contextlib.suppress(TypeError):  # Protocol 0 could not hold every value.
                pickles[name] = pickle.dumps(value, protocol)
        with zipfile.ZipFile(
            f"pickles_of_protocol_{protocol}.zip", "w", zipfile.ZIP_DEFLATED
        ) as archive:
            for name, data in pickles.items():
                archive.writestr(name, data)
    explanations = {n: v for n, v in values.items() if isinstance(v, pgm.Explanation)}
    stored = {
        "contents": {name: contents(value) for name, value in values.items()},
        "pages": {name: pages_of(value) for name, value in explanations.items()},
    }
    write_json("stored.json", stored)


if __name__ == "__main__":
    main()
