"""Today's pickles name no internal module, so that no later move can break them."""

import contextlib
import copy
import io
import pickle
import warnings

import pytest
from recording import VERSION_1, contents, picklable_values

import pgm
from pgm import plugins
from pgm.api.marking.marks import Row
from pgm.plugins import biasvar, reports

PUBLIC_MODULES = {"pgm", "pgm.plugins", "pgm.plugins.biasvar"}

pytestmark = pytest.mark.filterwarnings("ignore:1 row had no data")


@pytest.fixture(scope="module")
def values():
    with contextlib.chdir(VERSION_1), warnings.catch_warnings(action="ignore"):
        return picklable_values() | later_values()


def later_values():
    """Values of the classes that are newer than the first release."""
    robot, query = pgm.load("rusty_robot"), "P(Rusty | do(Wet))"
    oil = pgm.load("oil_wildcatter")
    with pytest.raises(pgm.Undetermined) as undetermined:
        robot.ask("P(Rusty[Wet=F]=T | Wet=T, Rusty=T)")
    return {
        "cpdag": pgm.load("sprinkler").cpdag([("Cloudy", "Rain")]),
        "marks": pgm.Marks(("count == 1",), (Row("a.bn", (None,), None),)),
        "junction tree": robot.junction_tree(),
        "page": pgm.WebPage("<p>Any page</p>"),
        "messages": pgm.explain(robot, given="Wet=F", messages=True),
        "latent": pgm.load("smoking"),
        "adjustment": robot.check_adjustment("Wet", "Rusty", "Rains"),
        "estimand": robot.identify(query),
        "effect": biasvar.effect(robot, "robots.csv", query).effect,
        "check": pgm.falsify(robot, "robots.csv"),
        "trial": robot.query("Rusty", given="do(Wet: 1/3)"),
        "counterfactual": robot.ask("P(Rusty[Wet=T] | Wet=F)"),
        "undetermined": undetermined.value,
        "beliefs": robot.estimate("P(Rains | Wet=F)", method="bp"),
        "bounds": robot.bounds("Wet"),
        "diagram": oil,
        "policy": oil.decide(),
        "under policy": oil.query("Payoff"),
        "induction": pgm.explain(oil),
        "gains": oil.value_of_information(),
        "reasons": robot.why("P(Rains | Wet=F, Outside)"),
        "ranking": reports.most_probable(robot, 3),
        "derivatives": reports.sensitivity(robot, "P(Rains | Wet=F)"),
        "changes": reports.sensitivity(robot, "P(Rains | Wet=F)", to=0.5),
        "sweep": reports.sensitivity(oil, "E(Cost)", vary="fee", points=2),
        "comparison": pgm.compare(robot, robot.update("P(Rains) = 0.5")),
    }


class PublicUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        assert module in PUBLIC_MODULES or not module.startswith("pgm"), f"{module}.{name}"
        return super().find_class(module, name)


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
def test_every_value_comes_back_through_public_modules_alone(values, protocol):
    for name, value in values.items():
        copied = PublicUnpickler(io.BytesIO(pickle.dumps(value, protocol))).load()
        assert repr(contents(copied)) == repr(contents(value)), name


def test_every_public_class_is_among_those_values(values):
    classes = {kind for name in pgm.__all__ if isinstance(kind := getattr(pgm, name), type)}
    assert classes <= {type(value) for value in [*values.values(), *values["independencies"]]}


def test_what_has_been_cached_is_not_stored(robot):
    data = pgm.encode(robot, VERSION_1 / "robots.csv")
    before = len(pickle.dumps(data))
    data.learn(prior=1)
    data.model.d_separated("Rains", "Outside")
    assert len(pickle.dumps(data)) == before


@pytest.mark.slow
def test_an_explanation_is_drawn_the_same_after_pickling():
    explanation = pgm.explain(pgm.load("four_clauses"), order=["w", "v"])
    drawings = pgm.draw(explanation), pgm.draw(copy.deepcopy(explanation))
    assert contents(drawings[0]) == contents(drawings[1])


def test_an_error_keeps_its_notes():
    error = pgm.ImpossibleEvidence("impossible.", ["Wet=T"])
    error.add_note("in row 3")
    copied = pickle.loads(pickle.dumps(error))
    assert (copied.clash, copied.__notes__) == (("Wet=T",), ["in row 3"])


def test_a_pickle_from_a_later_version_says_so(robot):
    later = pickle.dumps(robot).replace(b"Network", b"Lattice")
    with pytest.raises(pgm.Error, match="needs a later version"):
        pickle.loads(later)


def test_evidence_of_every_kind_comes_back_through_public_modules_alone(robot):
    weights = "likelihood(Rains: {T: 1/3}), likelihood(Rusty: [1, 2])"
    evidence = plugins.Evidence.read(f"do(Metal=T), Wet or not Outside, {weights}")
    copied = PublicUnpickler(io.BytesIO(pickle.dumps(evidence))).load()
    assert robot.probability("Wet", copied) == robot.probability("Wet", evidence)


class OwnReport(plugins.Report):
    pass


class OwnDrawing(pgm.Drawing):
    pass


class OwnError(pgm.Error):
    pass


@pytest.mark.parametrize("value", [OwnReport("text", {}), OwnDrawing([], {}), OwnError("fault")])
def test_a_users_subclass_keeps_its_class_and_its_attributes(value):
    value.extra = 3
    for copied in (pickle.loads(pickle.dumps(value)), copy.deepcopy(value)):
        assert (type(copied), copied.extra, str(copied)) == (type(value), 3, str(value))
