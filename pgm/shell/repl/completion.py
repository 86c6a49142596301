"""What Tab offers: commands, options, variables, their states, and files."""

import re
from collections.abc import Iterable, Iterator

import click
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from pgm.formats.files import bundled, scripts
from pgm.language.arithmetic import FUNCTIONS
from pgm.language.distributions import DISTRIBUTIONS
from pgm.language.names import family_of, quote, quote_state, unquoted
from pgm.language.queries import is_query
from pgm.language.reading.looks import CHOICES, PROPERTIES
from pgm.language.styles import colour_names
from pgm.language.syntax import Parameter, SharedTable
from pgm.shell.repl.help import TOPICS
from pgm.shell.repl.lines import in_braces
from pgm.shell.repl.session import SETTINGS, Session

_NAME = r'(?:"[^"]*"|\w+)(?:\[[-+\w,]*\])?'
_BEGUN = re.compile(r'(?:"[^"]*|\w*(?:\[[-0-9,]*)?)$')
_COMPARED = re.compile(rf"({_NAME})\s*(?:[!=]?=|≠|\s(?:in|∈)\s*\{{(?:[^}}]*,)?)\s*$")
_VALUE = re.compile(r"(?!define\b|constraint\b)(.*\)\s*=|[^()]*:|((let|table)\s+)?\w+\s*=)")
"""What stands on a line before a number: a heading, a row's labels, or a name to be defined."""
_OPENERS = [
    "P(", "E(", "Var(", "H(", "I(", "let", "var", "table", "arcs", "define", "constraint",
    "factor(", "for", "style", "layout", "latent", "decision", "utility",
]  # fmt: skip
_IN_VALUES = [f"{name}(" for name in (*FUNCTIONS, *DISTRIBUTIONS, "noisy_or", "noisy_max")]
_IN_QUERIES = ["P(", "E(", "Var(", "H(", "I(", *(f"{name}(" for name in FUNCTIONS)]
_TAKE_MODELS = {"path", "paths", "truth", "against", "start"}
_TAKE_FILES = _TAKE_MODELS | {"file", "data", "script", "output", "plot", "unlabelled"}
_MAX_COMPLETIONS = 500


class Completions(Completer):
    """Offers what can come next on the line, in a session as it stands."""

    def __init__(self, session: Session) -> None:
        self.session = session

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        line = document.current_line_before_cursor.lstrip()
        *before, word = re.split(r"\s+", line)
        command = self.session.commands.get(before[0]) if before else None
        parameter = _parameter(command, before[1:]) if command else None
        statement = in_braces(document.text_before_cursor)
        if statement == "style":
            yield from _in_a_style(document.text_before_cursor)
        elif statement == "layout" or (not command and re.search(r"\bstyle\s[^{}():=]*$", line)):
            yield from self._nodes(line)
        elif command and word.startswith("-"):
            yield from _matching(word, (o for p in command.params for o in p.opts if o[0] == "-"))
        elif before[-1:] == ["--vary"]:
            yield from _matching(word, self._defined(Parameter))
        elif before[-1:] == ["--let"]:
            yield from _matching(word, (f"{name}=" for name in self._defined(Parameter)))
        elif command and command.name in ("help", "set", "examples"):
            yield from _matching(word, self._words_of(str(command.name), before))
        elif parameter and str(parameter.metavar).startswith("COLUMN"):
            return
        elif parameter and isinstance(parameter.type, click.Choice):
            yield from _matching(word.rpartition(",")[2], map(str, parameter.type.choices))
        elif before[:1] in (["track"], ["stationary"]) and _is_for_names(parameter, before):
            has_model = self.session.workspace.variables
            yield from _matching(word, map(quote, self.session.model().series if has_model else ()))
        elif parameter and parameter.name in _TAKE_FILES and parameter.nargs != 2:
            yield from PathCompleter(expanduser=True).get_completions(
                Document(word.strip("\"'")), event
            )
            is_model = parameter.name in _TAKE_MODELS
            yield from _matching(
                word, scripts() if parameter.name == "script" else bundled() if is_model else ()
            )
        else:
            yield from self._in_the_language(line, is_command=command is not None)

    def _words_of(self, command: str, before: list[str]) -> Iterable[str]:
        if command == "set":
            return {"set": list(SETTINGS), "exact": ["on", "off"]}.get(before[-1], [])
        return [*self.session.commands, *TOPICS] if command == "help" else [*bundled(), *scripts()]

    def _nodes(self, line: str) -> Iterator[Completion]:
        """Offer what a style or a layout can name: the variables, and their families."""
        names = self.session.workspace.variables
        return _matching(_begun(line), (quote(x) for n in names for x in (family_of(n)[0], n)))

    def _defined(self, kind: type[Parameter | SharedTable]) -> list[str]:
        """Return the names of the parameters, or of the shared tables."""
        return [s.name.text for s in self.session.workspace.statements if isinstance(s, kind)]

    def _in_the_language(self, line: str, *, is_command: bool) -> Iterator[Completion]:
        """Offer a variable's states after a comparison with it, and elsewhere the variables."""
        begun = _begun(line)
        rest, names = line[: len(line) - len(begun)], self.session.workspace.variables
        compared = _COMPARED.search(rest[-200:])
        series = self.session.model().series if names else ()
        if compared and (family := unquoted(compared[1].partition("[")[0])) in series:
            return _matching(begun, map(quote_state, self.session.model().states(family)))
        if compared and (name := unquoted(compared[1])) in names:
            return _matching(begun, map(quote_state, self.session.model().states(name)))
        if rest.startswith("forget"):
            return _matching(
                begun, (quote(name) for fact in self.session.facts for name in sorted(fact.names))
            )
        return _matching(begun, self._words_after(rest, is_command=is_command))

    def _words_after(self, rest: str, *, is_command: bool) -> list[str]:
        """Return the variables, and whatever else the start of a line leaves room for."""
        variables = list(map(quote, self.session.workspace.variables))
        variables += map(quote, self.session.model().series if variables else ())
        parameters, tables = self._defined(Parameter), self._defined(SharedTable)
        if not rest:
            return [*self.session.commands, *_OPENERS, *variables, *parameters]
        if not is_command and (opener := re.fullmatch(r"(let|table)\s+", rest)):
            return parameters if opener[1] == "let" else tables
        if re.fullmatch(r"var\b.*(\sin|∈)\s+", rest):
            return ["ranges("]
        if not is_command and _VALUE.match(rest):
            return [*variables, *parameters, *tables, *_IN_VALUES, "uniform"]
        if (
            is_query(rest)
            and rest.count("(") == rest.count(")")
            and re.search(r"[-+*/^]\s*$", rest)
        ):
            return _IN_QUERIES
        return [*variables, *(parameters if re.search(r"\.\.\s*$", rest) else ())]


def _begun(line: str) -> str:
    """Return as much of a name as stands at the end of the line."""
    last = line.rfind('"') + 1 if line.count('"') % 2 == 0 else line.rfind('"')
    return _BEGUN.search(line, last)[0]  # type: ignore[index]


def _in_a_style(text: str) -> Iterator[Completion]:
    """Offer a property's values after its colon, and elsewhere the properties not yet given."""
    code = re.sub(r'"(?:[^"\\\n]|\\.)*"|\$[^$\n]*\$|\([^()]*\)|#.*\n', "…", text)
    head, _, body = code.rpartition("{")
    if re.search(r'["$(#]', body):  # This is within text, a formula, a place or a comment.
        return iter(())
    if valued := re.search(r"(\w+)\s*:\s*(\w*)\Z", body):
        name, begun = valued.groups()
        return _matching(begun, colour_names() if name == "fill" else CHOICES.get(name, ()))
    is_arc = re.search(r"->|<-|--|[→←]", re.split(r"[{}]", head)[-1].rpartition("style ")[2])
    given = re.findall(r"(\w+)\s*:", body)
    properties = PROPERTIES["an arc" if is_arc else "a node"]
    return _matching(_begun(body), (f"{name}: " for name in properties if name not in given))


def _parameter(command: click.Command, words: list[str]) -> click.Parameter | None:
    """Return the option whose value comes next, or else the command's first argument."""
    for option in command.params:
        if (
            isinstance(option, click.Option)
            and not option.is_flag
            and words[-1:]
            and words[-1] in option.opts
        ):
            return option
    arguments = [p for p in command.params if isinstance(p, click.Argument) and p.name != "model"]
    return arguments[0] if arguments else None


def _is_for_names(parameter: click.Parameter | None, words: list[str]) -> bool:
    """Return whether variables come next, where a command may take a file of data before them."""
    name = parameter.name if parameter else None
    return name in ("names", "hidden") or (name == "data" and len(words) > 1)


def _matching(begun: str, words: Iterable[str]) -> Iterator[Completion]:
    """Offer the words that begin as typed, or failing that, those that do in any letter case."""
    listed = list(dict.fromkeys(words))
    found = [word for word in listed if word.startswith(begun)] or [
        word
        for word in listed
        if word.lstrip('"').casefold().startswith(begun.lstrip('"').casefold())
    ]
    return (Completion(word, -len(begun)) for word in found[:_MAX_COMPLETIONS])
