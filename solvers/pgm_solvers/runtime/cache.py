"""A cache that is bounded by the bytes of what it holds."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

from pgm_solvers.runtime.limits import limits

MAX_BYTES = 2**27
"""The most bytes that a cache holds, however large the memory budget is."""

_BYTES_PER_ENTRY = 1024  # what Python's own objects add to the arrays of an entry


def capacity() -> int:
    """Return the bytes that a cache may hold, which are at most an eighth of the memory budget."""
    return min(limits.get().memory // 8, MAX_BYTES)


class Cache:
    """A mapping that forgets its least recently used entries. Threads may share it.

    >>> cache = Cache()
    >>> cache.put("first", 1, MAX_BYTES // 2), cache.put("second", 2, MAX_BYTES // 2)
    (True, True)
    >>> cache.get("first"), cache.get("second")
    (None, 2)
    """

    def __init__(self) -> None:
        self.nbytes = 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        """Return the value under this key, or None."""
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def put(self, key: Hashable, value: object, nbytes: int) -> bool:
        """Store a value of this size in place of any other, or return False if it is too large."""
        nbytes += _BYTES_PER_ENTRY
        most = capacity()
        with self._lock:
            _, replaced = self._entries.pop(key, (None, 0))
            self.nbytes -= replaced
            if nbytes <= most:
                self._entries[key] = value, nbytes
                self.nbytes += nbytes
            while self.nbytes > most and self._entries:
                _, (_, dropped) = self._entries.popitem(last=False)
                self.nbytes -= dropped
        return nbytes <= most


def bytes_in(value: object) -> int:
    """Return the bytes of the arrays in a tuple, however deeply they are nested."""
    if isinstance(value, tuple):
        return sum(map(bytes_in, value))
    return int(getattr(value, "nbytes", 0))
