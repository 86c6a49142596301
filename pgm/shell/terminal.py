"""Read what is typed, with line editing, until each entry is whole."""

from collections.abc import Iterator

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from pgm.errors import printable
from pgm.shell.lines import is_open, is_row
from pgm.shell.workspace import Workspace


def typed(workspace: Workspace) -> Iterator[str]:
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

    prompt: PromptSession[str] = PromptSession(
        key_bindings=keys,
        multiline=True,
        prompt_continuation=lambda width, *_: "... ".rjust(width),
    )
    click.echo("Type help for the commands, and Ctrl-D to leave.", err=True)
    while True:
        try:
            yield prompt.prompt(f"{printable(workspace.name)}> ")
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
