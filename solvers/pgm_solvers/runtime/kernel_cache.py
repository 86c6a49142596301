"""Keep compiled kernels between runs, and never trust one that is out of date or damaged.

Numba's own cache watches only a kernel's file. But machine code also holds the constants and the
layouts of tuples from other files, so here each version of the solvers' source has its own folder.
Every file in it is written whole or not at all, and carries a checksum. An index, which is written
last, says that the folder holds all the kernels for one kind of machine.
"""

import glob
import hashlib
import os
import pickle
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pgm_solvers.runtime.limits import STARTED

_SOLVERS = Path(__file__).parent.parent
_KEPT_VERSIONS = 4  # several installations may share one cache

_used: set[str] = set()  # the files of the kernels that this process has loaded or compiled

# Once the cache has been found full, deleting it must not leave a kernel to be compiled.
_verified: dict[str, bytes] = {}


@cache
def folder() -> Path | None:
    """Return the folder for this version's kernels, or None if they cannot safely be kept.

    It is the first that has been filled, even if it is read-only, or else the first that can be.
    """
    if (stamp := _source_stamp()) is None:
        return None
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        places = [Path(chosen).absolute()]
    else:
        import platformdirs

        places = [_SOLVERS / "__pycache__", platformdirs.user_cache_path("pgm", appauthor=False)]
    folders = [place / "pgm-kernels" / stamp for place in places]
    for candidate in folders:
        if _has_an_index(candidate) and (candidate / _index_name()).exists():
            return candidate
    for candidate in folders:
        with suppress(OSError):
            candidate.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=candidate).close()
            return candidate
    return None


def is_full() -> bool:
    """Return whether every kernel can be loaded, so that using them needs no compiling."""
    place = folder()
    if place is None or not _has_an_index(place):
        return False
    index = _read(place / _index_name())
    names = index.decode().split() if index else []  # Under NUMBA_DISABLE_JIT it lists none.
    found = {name: code for name in names if (code := _read(place / name))}
    _verified.update(found)
    return 0 < len(found) == len(names)


def mark_full(place: Path) -> None:
    """List the kernels that this process has used, and remove the folders of older versions."""
    _write(place / _index_name(), "\n".join(sorted(_used)).encode())
    versions = sorted(place.parent.iterdir(), key=os.path.getmtime)
    for version in versions[:-_KEPT_VERSIONS]:
        shutil.rmtree(version, ignore_errors=True)


class KernelFiles:
    """The files of one kernel, with the methods by which a dispatcher of Numba's uses its cache."""

    def __init__(self, function: Callable[..., Any], place: Path) -> None:
        self.cache_path = place
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the kernel as it was compiled for these types of argument, or None."""
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        path = self._path(signature)
        _used.add(path.name)
        if (code := _verified.get(path.name) or _read(path)) is None:
            return None
        # Numba's own cache would now import all that its compiler knows, which takes twice as long
        # as everything else. Machine code needs only the memory manager.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        from numba.core.serialize import dumps

        if _source_stamp() != self.cache_path.name:  # pgm has been upgraded meanwhile.
            return
        # The environments of Numba's own functions serve only code that uses Python's objects,
        # which kernels do not. Unpickling them would import much of Numba and SciPy.
        environments = tuple(compiled._find_referenced_environments())
        parts = [
            () if isinstance(p, tuple) and p == environments else p for p in compiled._reduce()
        ]
        with suppress(OSError):  # On a full disk, the next run compiles again.
            _write(self._path(signature), dumps(parts))

    def _path(self, signature: Any) -> Path:
        return self.cache_path / f"{self._name}.{_digest(str(signature))}.{_machine()}.nbc"


def _source_stamp() -> str | None:
    """Return a hash of all the solvers' source, or None if it is not the source that is running."""
    digest = hashlib.sha256()
    try:
        for path in sorted(_SOLVERS.rglob("[!.]*.py")):
            digest.update(path.read_bytes())
            if STARTED < path.stat().st_mtime <= time.time():  # pgm was upgraded meanwhile.
                return None
    except OSError:
        return None
    return digest.hexdigest()[:16]


@cache
def _machine() -> str:
    """Return a name for all that machine code depends on: processor, Python and libraries."""
    import numba
    import numpy
    from numba.core.registry import cpu_target

    processor = cpu_target.target_context.codegen().magic_tuple()
    versions = (sys.implementation.cache_tag, numba.__version__, numpy.__version__)
    return _digest(str((processor, versions)))


def _has_an_index(place: Path) -> bool:
    """Return whether any machine has filled the folder, which is found without importing Numba."""
    return bool(glob.glob("*.nbi", root_dir=place))


def _index_name() -> str:
    return f"{_machine()}.nbi"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _read(path: Path) -> bytes | None:
    """Return what `_write` put in the file, or None if it is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, contents = stored[:32], stored[32:]
    return contents if checksum == hashlib.sha256(contents).digest() else None


def _write(path: Path, contents: bytes) -> None:
    """Write a file under another name, and then rename it. Raise OSError if that fails."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.draft")
    try:
        draft.write_bytes(hashlib.sha256(contents).digest() + contents)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
