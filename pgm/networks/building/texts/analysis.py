"""Find out all that can be known of a model's text, however many faults it has."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from pgm.language.reading.statements import ModelText
from pgm.language.syntax import Statement
from pgm.networks.building.builder import build, uncollected
from pgm.networks.network import Network
from pgm.text.edits import Mend, mends_in
from pgm.text.errors import Error, Errors, Place, Source, TooLarge, gathering_warnings, warn

if TYPE_CHECKING:
    from pgm.language.symbols.index import Symbols


class Diagnostic(NamedTuple):
    """An error or a warning, and the ways to mend it that can be made as edits."""

    severity: Literal["error", "warning"]
    message: str
    place: Place | None
    mends: Sequence[Mend] = ()


class Analysis(NamedTuple):
    """What is known of a text. It has a `network`, or else the `error` that lists its faults."""

    network: Network | None
    diagnostics: Sequence[Diagnostic]
    symbols: "Symbols | None"
    error: Error | None = None

    def sound_network(self) -> Network:
        """Issue the warnings, and then return the network or raise the error."""
        for severity, message, place, _ in self.diagnostics:
            if severity == "warning":
                warn(message, place)
        if self.error:
            raise self.error
        assert self.network is not None
        return self.network


@uncollected()
def analyse(
    source: Source, let: Mapping[str, object] | None = None, *, with_symbols: bool = True
) -> Analysis:
    """Parse, read and build a model. No fault in the text is raised, and no warning is issued.

    `let` gives other values to some parameters. The symbols hold on to the parse tree, so a large
    model takes less memory without them.

    >>> analysis = analyse(Source("P(Rains) = 0.7  P(Sun =  P(Wet | Rians) = else: 0.5"))
    >>> for diagnostic in analysis.diagnostics:
    ...     print(diagnostic.place.column, diagnostic.message)
    26 expected a number or a name, but found 'P('.
    34 no variable named Rians. Did you mean Rains?
    >>> analysis.symbols.names("variable")
    ['Rains', 'Sun', 'Wet']
    """
    text = ModelText(source, resumes=True)
    symbols = network = error = None
    if with_symbols:
        from pgm.language.symbols.index import Symbols

        symbols = Symbols(text)
    syntax_errors = text.losses.errors if text.losses else ()
    with gathering_warnings() as doubts:
        try:
            statements = read_whole(text, let or {})
            del text
            network = build(statements)
        except Error as caught:
            error = _with_syntax_errors(caught, syntax_errors)
    warnings = (Diagnostic("warning", str(words), at, mends_in(words)) for words, at in doubts)
    errors = map(as_diagnostic, error.problems if error else ())
    return Analysis(network, [*dict.fromkeys(warnings), *errors], symbols, error)


def read_whole(text: ModelText, let: Mapping[str, object]) -> list[Statement]:
    """Read a text as a whole model, which must say something."""
    try:
        statements = text.read_alone(let)
    except RecursionError:  # Each kind of nesting has its limit, but they can be combined.
        raise TooLarge("an index or some arithmetic is nested too deeply.") from None
    except Error as error:
        if text.losses and not isinstance(error, Errors) and error.place is None:
            raise Errors(text.losses.errors) from None  # A parameter of `let` may have been lost.
        raise
    if not statements:
        called = "this text" if text.source.name in (None, "<text>") else text.source.name
        raise Error(f"{called} holds no model: it declares no variables.")
    return statements


def as_diagnostic(error: Error) -> Diagnostic:
    """Return one fault as a diagnostic."""
    return Diagnostic("error", error.message, error.place, mends_in(error.args[0]))


def _with_syntax_errors(error: Error, syntax_errors: Sequence[Error]) -> Error:
    """Add the syntax errors to an error that stopped the work before they were reported."""
    if isinstance(error, Errors) or not syntax_errors:
        return error
    problems = [*syntax_errors, error]
    return Errors(sorted(problems, key=lambda each: each.place.offset if each.place else math.inf))
