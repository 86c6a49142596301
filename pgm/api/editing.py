"""What the REPL needs of a model in order to edit it, beyond the public methods."""

from collections.abc import Collection
from pathlib import Path

from pgm.api.model import Model, asking, engine_of, history_in
from pgm.editing.comparing import differences
from pgm.editing.opening import History, Let
from pgm.editing.rewriting import rewritten
from pgm.editing.updating import with_parameters
from pgm.editing.wording.texts import applied_to_file
from pgm.formats.files import holds_text, writer_for
from pgm.inference.facts import Fact, facts_in
from pgm.language.queries import Evidence
from pgm.networks.network import Network
from pgm.text.edits import applied
from pgm.text.errors import Error, Source


@asking
def facts_of(model: Model, evidence: Evidence) -> list[Fact]:
    """Check the evidence against the model, and return each fact in it."""
    return list(facts_in(engine_of(model).network, evidence))


@asking
def has_all(model: Model, names: Collection[str]) -> bool:
    """Return whether the model has variables of all these names, at however late a step."""
    return engine_of(model).network.variables.numbers.keys() >= set(names)


def history_of_model(model: Model) -> History:
    """Return what the model was made from, which is its own network if it has no text."""
    return history_in(model) or (engine_of(model).network,)


def with_history(model: Model, history: History) -> Model:
    """Return the same model, as made from these texts."""
    return Model(engine_of(model).network, history)


def with_let(model: Model, let: Let) -> Model:
    """Return the model with other values for some of its parameters."""
    return Model(*with_parameters(engine_of(model).network, history_in(model), let))


def change_between(old: Model | None, new: Model, stale: Collection[str]) -> Source | Network:
    """Return the text of what is new in a model, or where no text can say that, its network.

    The `stale` tables are written again even if their numbers are the same.
    """
    network = engine_of(new).network
    try:
        text = None if old is None else differences(engine_of(old).network, network, stale)
    except Error:  # Data may bring states that the language cannot hold.
        return network
    return network if text is None else Source(text)


def file_contents(
    model: Model, path: Path, history: History, contents: bytes | None
) -> list[str | bytes]:
    """Return what to write under this name. The first text of the history had these `contents`."""
    network = engine_of(model).network
    if not holds_text(path):
        return list(writer_for(path)(network))
    source, edits = rewritten(history, network)
    if contents is None:
        return [applied(source.text, edits)]
    return [applied_to_file(contents, edits)]
