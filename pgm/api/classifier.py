"""A Bayesian network as a classifier of scikit-learn's. Only `pgm.Classifier` imports this."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from pgm.api.data import encode, learner_of
from pgm.api.discovery import Discoverer
from pgm.api.model import Model, engine_of
from pgm.language.names import quote, spell
from pgm.learning.cuts import USUAL_BINS, Bins
from pgm.learning.other_tables import as_pandas
from pgm.learning.predicting import predict_new_rows
from pgm.learning.sheet import Sheet
from pgm.learning.states import states_of
from pgm.text.errors import Error, listing
from pgm_solvers.ir.arithmetic import Array, Floats

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import multiclass, validation
except ImportError as error:
    raise ImportError("pgm.Classifier needs scikit-learn. Install pgm-dsl[sklearn].") from error

_SEARCH_OPTIONS = (
    "require",
    "forbid",
    "tiers",
    "max_parents",
    "ignore",
    "alpha",
    "size",
    "restarts",
)


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier for scikit-learn that fits a Bayesian network, and predicts by its posteriors.

    The columns may hold numbers, text and gaps. Each `fit` cuts the numbers and finds the arcs from
    its own rows alone, so cross-validating the classifier is honest about both.

    Parameters
    ----------
    model : Model, optional
        A network whose tables are to be fitted. Without one, the arcs are found too.
    method : str, default "tan"
        How the arcs are found, as in `pgm.discover`.
    scoring : str, default "bic"
        The `score` of `pgm.discover`. That name belongs to the method that gives the accuracy.
    prior : float, default 1
        What is added to the count of each cell.
    target : str, optional
        The class's variable. By default it is the one in `model` that has no column, or the name of
        `y`, or else "class". The columns of an array are x0, x1 and so on.
    bins, require, forbid, tiers, max_parents, ignore, alpha, size, restarts, seed
        As for `pgm.discover`.

    Attributes
    ----------
    model_ : Model
        The fitted network.
    target_ : str
        The name of the class's variable in it.
    classes_ : array
        The labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> import pgm
    >>> frame = pgm.load("rusty_robot").sample(500, seed=1)
    >>> fitted = pgm.Classifier().fit(frame.drop(columns="Wet"), frame["Wet"])
    >>> fitted.model_.parents("Wet"), fitted.predict(frame.drop(columns="Wet")).shape
    ((), (500,))
    """

    __module__ = "pgm"  # A pickle names a class by its module.

    def __init__(
        self,
        model: Model | None = None,
        method: str = "tan",
        *,
        scoring: str = "bic",
        prior: float = 1,
        target: str | None = None,
        bins: Any = None,
        require: Any = None,
        forbid: Any = None,
        tiers: Any = None,
        max_parents: int | None = None,
        ignore: Any = None,
        alpha: float = 0.05,
        size: float = 1,
        restarts: int | None = None,
        seed: int | None = 0,
    ) -> None:
        self.model, self.method, self.scoring, self.prior = model, method, scoring, prior
        self.target, self.bins, self.ignore, self.seed = target, bins, ignore, seed
        self.require, self.forbid, self.tiers = require, forbid, tiers
        self.max_parents, self.alpha, self.size, self.restarts = max_parents, alpha, size, restarts

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the network to some rows and their classes.

        Parameters
        ----------
        X : DataFrame or array_like
            A row for each case.
        y : array_like
            The class of each row.
        sample_weight : array_like, optional
            How many times each row counts.
        """
        frame = self._frame(X, reset=True)
        name, y = getattr(y, "name", None), _labels(y)
        validation.check_consistent_length(frame, y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.target_ = target = self._target(frame, name)
        states = [spell(label).strip() for label in self.classes_.tolist()]
        if self.model is None:
            # As a state of the data, a class such as NA would be taken for a gap.
            states = [f"({state})" if state in ("", "?", "NA") else state for state in states]
        frame[target], counts = pd.Categorical.from_codes(codes, pd.Index(states)), None
        if sample_weight is not None:
            weights = _weights(sample_weight, len(frame))
            frame[counts := _unused("weight", frame)] = weights
            frame = frame[weights > 0]
        self.model_ = (
            self._discovered(frame, counts) if self.model is None else self._fitted(frame, counts)
        )
        variables = engine_of(self.model_).network.variables
        labels = Sheet(pd.DataFrame({target: states}), ())
        column = labels.column_at(0)
        domain = variables.domains[variables.find(target)]
        self._state_of_class = states_of(labels, column, domain)[column.codes]
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return for each row the probability of each of `classes_`.

        A value that the training rows did not have is taken as a gap, with a warning.

        Parameters
        ----------
        X : DataFrame or array_like
            A row for each case, with the columns that `fit` had.
        """
        validation.check_is_fitted(self)
        engine = engine_of(self.model_)
        target = engine.network.variables.find(self.target_)
        return predict_new_rows(engine, self._frame(X, reset=False), target, self._state_of_class)

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each row.

        Parameters
        ----------
        X : DataFrame or array_like
            A row for each case, with the columns that `fit` had.
        """
        likeliest = self.predict_proba(X).round(12).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """Check the rows as scikit-learn does, and return them under the names of the variables."""
        X = as_pandas(X)
        is_frame = isinstance(X, pd.DataFrame) and not X.empty
        checked = validation.validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=is_frame,
            dtype=None,
            ensure_all_finite="allow-nan",
        )
        usual = [f"x{at}" for at in range(self.n_features_in_)]
        names = list(getattr(self, "feature_names_in_", usual))
        return pd.DataFrame(checked).set_axis(names, axis=1).reset_index(drop=True)

    def _target(self, frame: pd.DataFrame, name_of_y: object) -> str:
        """Return the name of the class's variable."""
        name = name_of_y if isinstance(name_of_y, str) and name_of_y else None
        if self.target is not None:
            name = self.target
        elif self.model is not None and name not in self.model.variables:
            sheet = Sheet(frame, self.model.variables)
            absent = [each for each in self.model.variables if sheet.position(each) is None]
            if len(absent) != 1:
                lacking = listing(list(map(quote, absent))) or "no variable"
                raise Error(f"say which variable is the class, with target=. X lacks {lacking}.")
            [name] = absent
        if name in frame:
            raise Error(f"X has a column {quote(str(name))}, which is the class. Drop it from X.")
        return name or _unused("class", frame)

    def _discovered(self, frame: pd.DataFrame, counts: str | None) -> Model:
        options = {name: getattr(self, name) for name in _SEARCH_OPTIONS}
        bins = _with_all_decimals_cut(self.bins, frame.drop(columns=counts or []))
        discoverer = Discoverer(
            frame, method=self.method, score=self.scoring, target=self.target_, bins=bins,
            counts=counts, seed=self.seed, **options,
        )  # fmt: skip
        return discoverer.model(self.prior, may_stop=False)

    def _fitted(self, frame: pd.DataFrame, counts: str | None) -> Model:
        assert self.model is not None
        sheet = Sheet(frame, self.model.variables)
        hidden = [name for name in self.model.variables if sheet.position(name) is None]
        if len(hidden) == len(self.model.variables) - 1 > 0:
            raise Error(f"no column of X is named after a variable, such as {quote(hidden[0])}.")
        rows = encode(
            self.model, frame, counts=counts, hidden=hidden, seed=self.seed or 0, bins=self.bins
        )
        return Model(learner_of(rows).learn(self.prior, 0, is_quiet=bool(self.prior)))


def _with_all_decimals_cut(bins: Any, frame: pd.DataFrame) -> dict[str, Any]:
    """Return `bins` such that even a few decimals are cut, since new rows will have other ones."""
    usual = Bins.read(bins).usual or USUAL_BINS
    wishes = dict(bins) if isinstance(bins, Mapping) else {} if bins is None else {"*": bins}
    for name, column in frame.infer_objects().items():
        has_decimals = column.dtype.kind == "f" and (column.dropna() % 1).any()
        if has_decimals and (different := column.nunique()) > 1:
            wishes.setdefault(str(name), min(usual, different))
    return wishes


def _labels(y: Any) -> Array:
    """Return the classes as an array, or refuse them in scikit-learn's own words."""
    if y is None:
        raise ValueError("Classifier requires y to be passed, but the target y is None.")
    y = validation.column_or_1d(y, warn=True)
    validation.assert_all_finite(y, input_name="y")
    multiclass.check_classification_targets(y)
    return np.asarray(y)


def _weights(sample_weight: Any, rows: int) -> Floats:
    weights = np.asarray(sample_weight, float)
    if weights.shape != (rows,) or not 0 <= weights.min() <= weights.max() < np.inf:
        raise ValueError(f"sample_weight must be {rows:,} numbers, none of them negative.")
    if not weights.any():
        raise ValueError("every weight is zero, so there are no rows to learn from.")
    return weights


def _unused(name: str, frame: pd.DataFrame) -> str:
    """Return the name, lengthened until no column has it in any letter case."""
    taken = {str(heading).strip().casefold() for heading in frame}
    while name in taken:
        name += "_"
    return name
