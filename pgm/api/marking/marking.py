"""`pgm.mark`, which runs the `expect` lines of one script on many files."""

import os
from collections.abc import Iterable
from numbers import Real
from pathlib import Path

from pgm.api.functions import size
from pgm.api.marking.marks import Marks, Row
from pgm.api.marking.messages import Key
from pgm.formats.files import is_model_name, locate_script
from pgm.storage.reading import input_path, matching_files, note_input, one_command, read_source
from pgm.storage.writing import require_writable, write_whole
from pgm.text.errors import Error, require_whole, warn
from pgm_solvers.runtime.limits import limits


def mark(
    script: str | os.PathLike[str],
    files: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    output: str | os.PathLike[str] | None = None,
    timeout: float = 10,
    memory: int | str = "1G",
    jobs: int | None = None,
) -> Marks:
    """Run the `expect` lines of a script on each of many model files.

    A file that is missing, broken, too slow or too large fails alone, with the reason. If the
    script loads a model, each file takes that model's place.

    Parameters
    ----------
    script : str or path
        A file of REPL lines.
    files : str or path, or an iterable of them
        The models. A pattern such as "class/*.bn" stands for the files that match it.
    output : str or path, optional
        A .csv file to write the marks to. It may not be one of the files that are read.
    timeout : float, default 10
        The seconds that each file may take, to be read and to be checked.
    memory : int or str, default "1G"
        The memory that each file may take, in bytes or as a size such as "512M".
    jobs : int, optional
        How many files are marked at once. By default it is one for each core, up to eight.

    Returns
    -------
    Marks

    Raises
    ------
    Error
        If the script has faults, or `output` cannot be written. Both are found before any file is
        marked.

    Examples
    --------
    >>> import contextlib, pathlib, tempfile, pgm
    >>> with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    ...     _ = pathlib.Path("key.pgm").write_text("expect P(Heads=T) == 1/2")
    ...     _ = pathlib.Path("ada.bn").write_text("P(Heads) = 0.5")
    ...     _ = pathlib.Path("ben.bn").write_text("P(Heads) = 0.6")
    ...     marks = pgm.mark("key.pgm", "*.bn")
    >>> [(row.file, row.passed) for row in marks.rows]
    [('ada.bn', 1), ('ben.bn', 0)]
    """
    from pgm.api.marking.examiners import Examiners

    if not (isinstance(timeout, Real) and timeout > 0):
        raise Error(f"timeout must be a number of seconds above 0, not {timeout!r}.")
    jobs = limits.get().threads if jobs is None else require_whole("jobs", jobs, 1)
    with one_command():
        key, paths = _key(script, size(memory)), _paths(files)
        with Examiners(key, float(timeout), jobs) as examiners:
            outline = examiners.outline()
            for path in [*paths.values(), *outline.inputs]:
                note_input(path)
            if output is not None:
                _require_a_place_for_marks(Path(output))
            for line in outline.in_order:
                warn(
                    f"the list at line {line} of the script goes by the order in which each file "
                    "declares its states. To be fair to any order, name them: {T: 0.7, F: 0.3}."
                )
            if outline.solution is not None:
                _warn_of_failures(*examiners.mark({outline.solution.name: outline.solution}))
            marks = Marks(outline.checks, examiners.mark(paths))
        if output is not None:
            write_whole(Path(output), [marks.to_csv()])
    return marks


def _key(script: str | os.PathLike[str], memory: int) -> Key:
    if not isinstance(script, str | os.PathLike):
        raise Error(f"mark takes the path of a script, not {script!r}.")
    if is_model_name(Path(script)):  # A student's file must never be run as a script.
        raise Error(f"{script} is a model. Give the script of expect lines first, then the models.")
    path = locate_script(os.fspath(script))
    return Key(read_source(path), path.absolute().parent, memory)


def _paths(files: object) -> dict[str, Path]:
    """Return where each file is, by its name. One that is named twice is marked once."""
    names: list[str] = []
    for each in files if isinstance(files, Iterable) and not isinstance(files, str) else [files]:
        if not isinstance(each, str | os.PathLike):
            raise Error(f"mark takes the paths of files, not {each!r}.")
        names += matching_files(os.fspath(each))
    if not names:
        raise Error("there are no files to mark.")
    return {name: input_path(name).absolute() for name in names}


def _require_a_place_for_marks(output: Path) -> None:
    require_writable(output)
    if output.suffix.lower() != ".csv":
        raise Error(f"cannot write {output}: the marks are CSV. End the name in .csv.")
    if output.is_dir():
        raise Error(f"cannot write {output}: it is a folder.")


def _warn_of_failures(solution: Row) -> None:
    """Warn of each check that the script's own model fails, since the check may be at fault."""
    own = f"the script's own model, {solution.file},"
    for number, fault in enumerate(solution.faults, 1):
        if fault and fault != solution.reason:
            warn(f"{own} fails check {number}: {fault}")
    if solution.reason:
        warn(f"{own} could not be fully marked: {solution.reason}")
