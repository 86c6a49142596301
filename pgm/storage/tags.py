"""Pickle models, results and errors without naming the modules that define them.

A pickle holds a tag for each class and the arguments of its constructor, in order, and calls
`pgm._restore` to put them together. So a class may move, change its name or the names of its
fields, or gain arguments that have defaults. Its tag and the order of its arguments must stay.
"""

import copyreg
import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

from pgm.text.errors import Error

T = TypeVar("T")

CLASSES: dict[str, type] = {}
"""The classes that have been given tags, which are all of them once a public name has been used."""

_TAGS: dict[type, str] = {}


def tagged(tag: str) -> Callable[[type[T]], type[T]]:
    """Return a decorator that makes `pickle` write a class by this tag.

    If several classes have one tag, they all come back as the first.
    """

    def register(kind: type[T]) -> type[T]:
        CLASSES.setdefault(tag, kind)
        _TAGS[kind] = tag
        copyreg.pickle(kind, _reduce)
        return kind

    return register


def restore(tag: str, *arguments: object) -> object:
    """Make an object of the class that has this tag."""
    if tag not in CLASSES:
        raise Error(f"this pickle holds a {tag}, which needs a later version of pgm.")
    return CLASSES[tag](*arguments)


# A pickle names a function by these two attributes.
restore.__module__, restore.__qualname__ = "pgm", "_restore"


def _reduce(value: Any) -> tuple[Any, ...]:
    """Say how to make the value again: from its arguments or fields, or as its `__reduce__` says.

    Whatever it has cached is left out. A user's subclass never comes here, so with
    `__getnewargs__` it keeps its own class and attributes, which `__reduce__` would lose.
    """
    kind: type = type(value)
    if hasattr(value, "__getnewargs__"):  # Every named tuple has this.
        return restore, (_TAGS[kind], *value.__getnewargs__())
    if dataclasses.is_dataclass(value):
        fields = [getattr(value, field.name) for field in dataclasses.fields(value)]
        return restore, (_TAGS[kind], *fields)
    kind, arguments, *attributes = value.__reduce__()
    return restore, (_TAGS[kind], *arguments), *attributes
