"""How far to trust what was learned: bias, variance and noise, by bootstrap and cross-validation.

This is a plug-in like anyone else's. It uses only the public interface.
"""

from pgm.plugins.biasvar.decomposition import Decomposition, ZeroOne, decompose
from pgm.plugins.biasvar.effects import EffectSpread, effect
from pgm.plugins.biasvar.estimates import parameters, query
from pgm.plugins.biasvar.out_of_bag import ensembles, predictions, trade_off
from pgm.plugins.biasvar.resampling import Spread, bootstrap
from pgm.plugins.biasvar.strengths import arcs
from pgm.plugins.biasvar.validation import (
    Comparison,
    Scores,
    compare,
    cross_validate,
    cross_validate_discovery,
)

__all__ = [
    "Comparison",
    "Decomposition",
    "EffectSpread",
    "Scores",
    "Spread",
    "ZeroOne",
    "arcs",
    "bootstrap",
    "compare",
    "cross_validate",
    "cross_validate_discovery",
    "decompose",
    "effect",
    "ensembles",
    "parameters",
    "predictions",
    "query",
    "trade_off",
]

# A pickle names a class by its module, so each result is given the public one.
for _result in (Comparison, Decomposition, EffectSpread, Scores, Spread, ZeroOne):
    _result.__module__ = __name__
