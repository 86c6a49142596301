"""A language and exact solver for probabilistic graphical models.

>>> import pgm
>>> robot = pgm.load("rusty_robot")
>>> robot.ask("P(Rains=T | Wet=F)", exact=True)
Fraction(259, 394)

The names in `__all__` are the public interface. So are those of `pgm.plugins`; the other
sub-packages are not part of it. `Classifier` is public too, but is not in `__all__`, since it needs
scikit-learn and `from pgm import *` does not.
"""

from typing import TYPE_CHECKING

from pgm.api.pickling.former_modules import register_former_modules as _register_former_modules

# ruff: noqa: F403, F405 (ruff cannot see the names that a star imports)
__all__ = [
    "Adjustment",
    "Assignment",
    "Bounds",
    "Comparison",
    "Cpdag",
    "Data",
    "Drawing",
    "Effect",
    "Error",
    "Estimand",
    "Estimate",
    "Explanation",
    "Gains",
    "GraphCheck",
    "ImpossibleEvidence",
    "Independence",
    "InputWarning",
    "JunctionTree",
    "Marginals",
    "Marks",
    "Model",
    "Policy",
    "Reasons",
    "Satisfiability",
    "Table",
    "TableSets",
    "TimedOut",
    "TooLarge",
    "Undetermined",
    "Verdict",
    "WebPage",
    "compare",
    "discover",
    "draw",
    "effect",
    "encode",
    "explain",
    "falsify",
    "learn",
    "limits",
    "load",
    "load_evidence",
    "mark",
    "network",
    "parallel",
    "parse",
    "save",
    "score",
]

# The names are imported when first used, so that the `pgm` program can prepare for importing NumPy.
if TYPE_CHECKING:
    from pgm.api.classifier import Classifier as Classifier
    from pgm.api.public import *
else:

    def __getattr__(name: str) -> object:
        """Return a public name, or `_restore`, which has to stay because pickles call it."""
        if name == "Classifier":
            from pgm.api.classifier import Classifier

            return Classifier
        if name not in (*__all__, "_restore"):
            raise AttributeError(f"module 'pgm' has no attribute {name!r}")
        from pgm.api import public
        from pgm.storage.tags import restore

        globals().update({each: getattr(public, each) for each in __all__}, _restore=restore)
        return globals()[name]

    def __dir__() -> list[str]:
        """List the public names too, whether or not they have been imported."""
        return sorted({*globals(), *__all__} - {"TYPE_CHECKING"})


_register_former_modules()


def load_ipython_extension(shell: object) -> None:
    """Add the `%%pgm` magic to IPython, which calls this for `%load_ext pgm`."""
    from pgm.shell.notebook import register

    register(shell)
