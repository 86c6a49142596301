"""The arguments that say what a command is about: a model or a formula, and variables in it."""

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import click

from pgm.api.functions import load
from pgm.api.model import Model
from pgm.formats.files import extension, is_path
from pgm.language.queries import (
    Evidence,
    Item,
    is_calculation,
    is_query,
    read_formula,
    read_names,
    read_query,
)
from pgm.language.reading.statements import formula_model
from pgm.language.syntax import Operation, Word
from pgm.networks.building.builder import build
from pgm.shell.commands.define import Action, documented
from pgm.shell.commands.host import current_host
from pgm.shell.commands.inputs.parameters import TakesModel, let_in, steps_in
from pgm.shell.output import note
from pgm.text.errors import Error

_TABLES = (".csv", ".tsv", ".parquet", ".xlsx")

WATCH_KEY = "pgm.watch"
"""Under this key a context says that `--watch` will load the model, as often as it is saved."""


class _ModelType(click.ParamType):  # type: ignore[type-arg]  # Before 8.5, click takes none.
    """Loads a model by its path or its name. The REPL's model arrives already made."""

    name = "model"

    def convert(
        self, value: str | Model, param: click.Parameter | None, ctx: click.Context | None
    ) -> Model:
        return _as_asked(value, ctx)


def _as_asked(model: str | Model, context: click.Context | None) -> Model:
    """Return a file's model or the REPL's, as `--let` and `--steps` change it for one command."""
    model = (
        load(model, let=let_in(context)) if isinstance(model, str) else _with_let(model, context)
    )
    last = steps_in(context)
    return model if last is None else model.unroll(last)


def _with_let(model: Model, context: click.Context | None) -> Model:
    """Return the REPL's model as `--let` changes it for one command."""
    if not let_in(context):
        return model
    from pgm.api.editing import with_let

    return with_let(model, let_in(context))


class ModelArgument(TakesModel):
    """MODEL, which takes no word in the REPL: there, the current model is its default."""

    def add_to_parser(self, parser: Any, ctx: click.Context) -> None:
        if current_host() is None:
            super().add_to_parser(parser, ctx)

    def is_wanted(self, words: Sequence[str]) -> bool:
        """Return whether a command that is typed with these words is about the REPL's model."""
        return True


class _OptionalModel(ModelArgument):
    """MODEL, which is left out if the command is to find its own in the data."""

    flag: str

    def is_wanted(self, words: Sequence[str]) -> bool:
        return self.flag not in words

    def value_is_missing(self, value: Any) -> bool:
        return current_host() is None and super().value_is_missing(value)

    def type_cast_value(self, ctx: click.Context, value: Any) -> Any:
        has_flag = ctx.params.get(self.flag.lstrip("-"))
        if isinstance(value, str) and (has_flag or extension(Path(value)) in _TABLES):
            return value
        return super().type_cast_value(ctx, value)


class _DataAfterModel(click.Argument):
    """DATA, whose word goes to MODEL if it is the only one."""

    def value_is_missing(self, value: Any) -> bool:
        return False


def model_or_flag(flag: str, about: str, *, needs_data: bool = True) -> Callable[[Action], Action]:
    """Return a decorator that adds MODEL and DATA, and a flag with which there is only DATA.

    Parameters
    ----------
    flag : str
        The flag, such as "--arcs". The command gets it as a bool, under its name.
    about : str
        Its help.
    needs_data : bool, default True
        Whether DATA must be given.

    Returns
    -------
    callable
        The command gets `model` and `data`, and the model is None if the flag is given, or if the
        only file is a table.

    Examples
    --------
    >>> @click.command()
    ... @model_or_flag("--alone", "Take no model.")
    ... def files(model, data, alone):
    ...     print(model, data)
    >>> files(["rows.txt", "--alone"], standalone_mode=False)
    None rows.txt
    """
    kind = type("OptionalModel", (_OptionalModel,), {"flag": flag})

    def decorate(action: Action) -> Action:
        @click.argument("model", cls=kind, type=_ModelType(), metavar="[MODEL]")
        @click.argument("data", cls=_DataAfterModel, required=needs_data)
        @click.option(flag, is_flag=True, is_eager=True, help=about)
        @functools.wraps(action)
        def with_files(model: Model | str | None, data: str | None, **rest: Any) -> Any:
            if not isinstance(model, str):
                if data is None and (needs_data or model is None):
                    raise click.UsageError("Missing argument 'DATA'.")
                return action(model=model, data=data, **rest)
            if data is None:
                return action(model=None, data=model, **rest)
            if rest[flag.lstrip("-")]:
                raise click.UsageError(f"{flag} finds its own graphs, so give DATA and no MODEL.")
            raise click.UsageError("Give MODEL first, and then DATA.")

        return with_files

    return decorate


model_argument = documented(
    "Give a command `model`: a file's, a bundled one, or in the REPL the current one.",
    click.argument("model", cls=ModelArgument, type=_ModelType()),
)


def model_pair(action: Action) -> Action:
    """Give a command two models, `a` and `b`. In the REPL, `a` may be left to be the current one.

    Parameters
    ----------
    action : callable
        A command's function. Its `--let` and `--steps` apply to both models.

    Returns
    -------
    callable
        The function that the command is to be made from.

    Examples
    --------
    >>> @click.command()
    ... @model_pair
    ... def sizes(a, b):
    ...     print(len(a.variables), len(b.variables))
    >>> sizes(["rusty_robot", "sprinkler"], standalone_mode=False)
    5 4
    """

    @click.argument("paths", cls=TakesModel, metavar="A B", nargs=-1, required=True)
    @functools.wraps(action)
    def with_models(paths: tuple[str, ...], **rest: Any) -> Any:
        host, context = current_host(), click.get_current_context()
        both: list[str | Model] = [host.model(), *paths] if host and len(paths) == 1 else [*paths]
        if len(both) != 2:
            raise click.UsageError("Give two models, A and B.")
        return action(a=_as_asked(both[0], context), b=_as_asked(both[1], context), **rest)

    return with_models


class Subject(NamedTuple):
    """What a command is about, where a formula can stand in for a model.

    A command gets one from `subject_argument`.

    Attributes
    ----------
    model : Model or None
        The model that the first word names, or the REPL's current one.
    words : tuple of str
        The other words.

    Examples
    --------
    >>> model, _ = Subject(None, ("x", "or", "y")).with_formula(Evidence())
    >>> model.count()
    3
    """

    model: Model | None
    words: tuple[str, ...]

    def with_formula(self, given: Evidence) -> tuple[Model, Evidence]:
        """Read the words as a formula: more evidence if there is a model, and else the model.

        Parameters
        ----------
        given : Evidence
            The evidence from the command's options.

        Returns
        -------
        tuple of Model and Evidence

        Examples
        --------
        >>> subject = Subject(load("rusty_robot"), ("not", "Wet"))
        >>> model, given = subject.with_formula(Evidence())
        >>> model.probability("Rains", given, exact=True)
        Fraction(259, 394)
        """
        text = " ".join(self.words)
        if self.model is not None:
            return self.model, Evidence.read(text) + given
        return Model(build(formula_model([read_formula(text)], hold=True))), given

    def model_for(self, query: str, given: Evidence) -> Model:
        """Return the model; or if there is none, note that each variable is taken as a fair coin.

        Parameters
        ----------
        query : str
            The query that is to be asked.
        given : Evidence
            The evidence that it is to be given.

        Returns
        -------
        Model

        Examples
        --------
        >>> Subject(None, ()).model_for("P(a or b)", Evidence.read("c"))
        <pgm.Model of 3 variables: a, b, c>
        """
        if self.model is not None:
            return self.model
        items = [*_items_of(query), *given]
        formulas = [item for item in items if isinstance(item, Word | Operation)]
        note("There is no model, so each variable is a fair coin.")
        return Model(build(formula_model(formulas, hold=False)))

    def split_query(self) -> tuple["Subject", str | None]:
        """Take the last word off, if it is a query.

        Returns
        -------
        tuple
            The subject without the query, and the query or None.

        Examples
        --------
        >>> Subject(None, ("x or y", "P(x)")).split_query()
        (Subject(model=None, words=('x or y',)), 'P(x)')
        """
        if self.words and is_query(self.words[-1]):
            return Subject(self.model, self.words[:-1]), self.words[-1]
        return self, None


def _items_of(query: str) -> Iterable[Item]:
    if not is_calculation(query):
        return chain.from_iterable(read_query(query))
    from pgm.language.reading.quantities import items_in, read_calculation

    return items_in(read_calculation(query))


class SubjectArgument(TakesModel):
    """MODEL|FORMULA, which may be left out where the REPL has a model."""

    def value_is_missing(self, value: Any) -> bool:
        host = current_host()
        return not (host and host.has_model) and super().value_is_missing(value)


def _subject(context: click.Context, _: click.Parameter, words: tuple[str, ...]) -> Subject:
    return Subject(None, words) if context.meta.get(WATCH_KEY) else subject_of(context, words)


def subject_of(context: click.Context, words: tuple[str, ...]) -> Subject:
    """Return what a command's words are about, and load any model that they name."""
    host = current_host()
    if host and host.has_model:
        return Subject(_as_asked(host.model(), context), words)
    # The REPL parts `x or y` into words, and with no model the first of them is no file.
    is_typed_formula = host is not None and len(words) > 1
    is_arithmetic = "/" in words[0] and is_calculation(words[0]) and not os.path.exists(words[0])
    if is_path(words[0]) and not (is_typed_formula or is_arithmetic):
        return Subject(_as_asked(words[0], context), words[1:])
    if let_in(context):
        raise Error("--let sets a parameter of a model, and no model is given.")
    if steps_in(context) is not None:
        raise Error("--steps unrolls a model, and no model is given.")
    return Subject(None, words)


def subject_argument(metavar: str = "MODEL|FORMULA") -> Callable[[Action], Action]:
    """Return a decorator that gives a command all its arguments as `subject`, a `Subject`.

    Parameters
    ----------
    metavar : str, default "MODEL|FORMULA"
        How the help shows the arguments.

    Returns
    -------
    callable

    Examples
    --------
    >>> @click.command()
    ... @subject_argument()
    ... def words(subject):
    ...     print(subject)
    >>> words(["sprinkler", "Rain"], standalone_mode=False)  # doctest: +ELLIPSIS
    Subject(model=<pgm.Model of ...>, words=('Rain',))
    """
    return click.argument(
        "subject", cls=SubjectArgument, metavar=metavar, nargs=-1, required=True, callback=_subject
    )


def names_in(model: Model, arguments: str | Iterable[str]) -> list[str]:
    """Return the names of variables that some of a command's arguments give.

    Parameters
    ----------
    model : Model
        The model that the names belong to.
    arguments : str or iterable of str
        Each is a variable's name as it stands, or a list in the language.

    Returns
    -------
    list of str
        The names, in order. They are not checked against the model.

    Examples
    --------
    >>> names_in(load("rusty_robot"), ["Rains,Wet", "X[1..2]"])
    ['Rains', 'Wet', 'X[1]', 'X[2]']
    """
    known = {*model.variables, *model.series, *model.shared_tables}
    texts = [arguments] if isinstance(arguments, str) else arguments
    return [name for text in texts for name in ([text] if text in known else read_names(text))]
