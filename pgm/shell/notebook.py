"""`%%pgm`, which runs REPL lines in a notebook's cell."""

import re
from collections.abc import Iterable
from typing import Any

from pgm.api.model import Model
from pgm.shell.output import Answer, plain_warnings
from pgm.shell.repl.loop import Repl

_PYTHON_NAME = re.compile(
    r'"[^"]*"|(?:\bin|∈|^layout)\s*\{[^}]*\}'
    r'|\b(?:label|note)\s*:(?:\s*(?:"(?:[^"\\]|\\.)*"|\$[^$]*\$))+'
    r"|(\{[A-Za-z_][\w.]*\}|\$[A-Za-z_]\w*)"
)
"""A Python variable in a line, as {name} or $name.

Quotes, lists of states, layouts and the formulas in styles are passed over.
"""


class CellFailed(Exception):
    """Stops "run all". The cause has been printed, so it shows no traceback."""

    def _render_traceback_(self) -> list[str]:
        return []


class _Notebook(Repl):
    """A REPL whose answers, pictures among them, display richly."""

    shows_pictures = True

    def present(self, answers: Iterable[Answer], *, as_json: bool) -> None:
        from IPython.display import display

        for answer in answers:
            display(answer)


def register(shell: Any) -> None:
    """Add the magic. All of a notebook's cells share one model, its evidence and the settings."""
    from IPython.core.magic import no_var_expand

    repl = _Notebook()

    def expanded(found: re.Match[str]) -> str:
        return shell.var_expand(found[1]) if found[1] else found[0]

    def pgm(line: str, cell: str | None = None) -> Model | None:
        """Run REPL lines. `%%pgm MODEL` starts from a file, a bundled model or a Python variable.

        `%pgm LINE` runs one line, and `%pgm` alone gives the current model.
        """
        line = _PYTHON_NAME.sub(expanded, line.strip())
        if cell is None and not line:
            return repl.model()
        lines = [line] if cell is None else cell.split("\n")
        with plain_warnings():
            fine = True
            if cell is not None and isinstance(shell.user_ns.get(line), Model):
                repl.workspace.adopt(shell.user_ns[line], afresh=True)
                repl.facts = []
            elif cell is not None and line:
                fine = repl.feed([f"load {line}"])
            if not (fine and repl.feed(lines, "cell", more_to_come=True)):
                raise CellFailed
        return None

    # IPython would evaluate whatever stands in braces, and so spoil the states in {1, 2, 3}.
    shell.register_magic_function(no_var_expand(pgm), "line_cell")
