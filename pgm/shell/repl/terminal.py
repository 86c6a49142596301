"""The REPL at a terminal: line editing, completion, highlighting and history."""

import os
from collections.abc import Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer
from prompt_toolkit.styles import Style

from pgm.language.lexer import BnLexer
from pgm.shell.output import complain, note
from pgm.shell.repl.completion import Completions
from pgm.shell.repl.lines import is_open, is_row
from pgm.shell.repl.loop import Repl
from pgm.storage.folders import history_file
from pgm.text.errors import Error, plural, printable

_BESIDE = 30  # characters of evidence that fit before the prompt, rather than above it

# These are the terminal's own colours, which suit its background.
_STYLE = {
    "evidence": "ansiyellow",
    "name": "bold",
    "pygments.keyword": "ansiblue bold",
    "pygments.operator": "ansimagenta",
    "pygments.literal.number": "ansicyan",
    "pygments.literal.string": "ansigreen",
    "pygments.comment": "ansibrightblack",
}


def converse(repl: Repl) -> None:
    """Carry out what is typed until the user leaves, which takes two tries if work is unsaved."""
    note("Type help for the commands, and Ctrl-D to leave.")
    repl.is_at_prompt, warned = True, False
    for text in typed(repl):
        try:
            repl.feed(text.split("\n"), more_to_come=True)
        except KeyboardInterrupt:
            note("\nStopped.")
        except Exception as fault:  # A bug, ours or a plug-in's, must not lose the user's work.
            complain(Error(f"the program failed ({fault!r}). The model is as it was."))
        if repl.ended and (warned or not repl.workspace.changes):
            return
        if repl.ended:
            unsaved = plural(repl.workspace.changes, "unsaved change")
            note(f"The model has {unsaved}. Type save FILE; or to drop that, leave again.")
        warned, repl.ended = repl.ended, False


def typed(repl: Repl) -> Iterator[str]:
    """Yield each entry once it is whole."""
    keys = KeyBindings()

    @keys.add("enter")
    def _(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        # Where a terminal does not mark a paste, the rest of it is waiting as keys.
        pasted = "".join(key.data for key in event.key_processor.input_queue)
        if is_open(buffer.text) or is_row(pasted):
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    plain = bool(os.environ.get("NO_COLOR"))
    prompt: PromptSession[str] = PromptSession(
        key_bindings=keys,
        multiline=True,
        prompt_continuation=lambda width, *_: "... ".rjust(width),
        completer=Completions(repl),
        complete_while_typing=False,
        history=_history(),
        lexer=None if plain else PygmentsLexer(BnLexer),
        style=Style.from_dict({} if plain else _STYLE),
        include_default_pygments_style=False,
    )
    while True:
        gap = " " if len(repl.in_view) <= _BESIDE else "\n"
        evidence = f"[{repl.in_view}]{gap}" if repl.facts else ""
        try:
            yield prompt.prompt(
                [
                    ("class:evidence", evidence),
                    ("class:name", f"{printable(repl.workspace.name)}> "),
                ]
            )
        except KeyboardInterrupt:
            continue
        except EOFError:
            yield "quit"


def _history() -> History:
    try:
        return FileHistory(history_file())
    except OSError:
        return InMemoryHistory()
