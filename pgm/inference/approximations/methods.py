"""Choose a method of estimation by its name."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import NamedTuple

from pgm.inference.answer import Question
from pgm.inference.approximations import beliefs, samplers
from pgm.inference.approximations.running import BYTES_PER_DRAW, Record
from pgm.inference.conditions import Condition
from pgm.inference.engine import Engine
from pgm.results.estimates import Estimate
from pgm.text.errors import Error, choose, require_whole
from pgm_solvers.approximate.propagation import Schedule
from pgm_solvers.exact.costs import require_table

METHODS = (*samplers.METHODS, "bp")


class Method(NamedTuple):
    """A method with its options: a sampler's, or else those of belief propagation."""

    name: str
    samples: int
    seed: int | None
    schedule: Schedule

    @property
    def _sampler(self) -> samplers.Sampler:
        return samplers.Sampler(self.name, self.samples, self.seed)

    def marginals(self, engine: Engine, given: Sequence[Condition]) -> Estimate:
        """Estimate the posterior of every variable."""
        if self.name == "bp":
            return beliefs.believed_marginals(engine, given, self.schedule)
        return samplers.estimate_marginals(engine, given, self._sampler)

    def answer(self, engine: Engine, question: Question, record: Record | None = None) -> Estimate:
        """Estimate the answer to a question. A sampler adds its draws to the `record`."""
        if self.name == "bp":
            return beliefs.believed(engine, question, self.schedule)
        if record is None:
            return samplers.estimate(engine, question, self._sampler)
        with engine.answering():
            require_table([require_whole("samples", self.samples, 1)], BYTES_PER_DRAW)
        return samplers.estimate(engine, question, self._sampler, record.add)


def methods_named(
    names: Iterable[str],
    samples: int,
    seed: int | None = None,
    iterations: int | None = None,
    damping: float | None = None,
    *,
    flooding: bool = False,
) -> list[Method]:
    """Return the methods with their options, after checking that each option has a use."""
    chosen = list(dict.fromkeys(choose("method", name, METHODS) for name in names))
    if not chosen:
        raise Error("name at least one method.")
    if "bp" not in chosen and (iterations is not None or damping is not None or flooding):
        raise Error("iterations, damping and flooding are for the method bp.")
    schedule = _schedule(iterations, damping, flooding=flooding)
    return [Method(name, samples, seed, schedule) for name in chosen]


def _schedule(iterations: int | None, damping: float | None, *, flooding: bool) -> Schedule:
    """Return how the messages are to be sent, after checking the options."""
    if damping is not None and not (isinstance(damping, Real) and 0 <= damping < 1):
        raise Error(f"damping must be at least 0 and less than 1, not {damping!r}.")
    schedule = Schedule(damping=damping, flooding=bool(flooding))
    if iterations is None:
        return schedule
    return schedule._replace(most_sweeps=require_whole("iterations", iterations, 1))
