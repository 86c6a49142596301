"""The REPL: each entry is a query, a command or a model statement."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import takewhile
from pathlib import Path

import click

from pgm.editing.drafts import Part
from pgm.editing.opening import Let
from pgm.formats.files import extension, locate_script
from pgm.language.names import family_of, unquoted
from pgm.language.queries import is_calculation, is_query, read_query
from pgm.language.reading.mends.looks import FORMS
from pgm.language.reading.parameters import no_parameter
from pgm.language.reading.parse import parse_tree
from pgm.language.reading.statements import ModelText
from pgm.language.syntax import Conditional, Entries
from pgm.networks.building.entries import gathered
from pgm.results.display import digits
from pgm.shell.commands.define import answers_of
from pgm.shell.commands.inputs.arguments import ModelArgument, SubjectArgument
from pgm.shell.commands.inputs.options import GivenOption
from pgm.shell.commands.registry import all_commands
from pgm.shell.output import OUT_OF_MEMORY, Answer, complain, note, say, show
from pgm.shell.repl.lines import (
    Entry,
    entries,
    is_looks,
    is_parameter,
    is_row,
    is_statement,
    is_table,
    split_command,
    without_comment,
    without_last_comments,
)
from pgm.shell.repl.own_commands import WHOLE_LINE, session_commands
from pgm.shell.repl.session import Session
from pgm.shell.repl.workspace import Change
from pgm.storage.reading import beside, note_input, one_command, read_source
from pgm.text.errors import (
    Error,
    ImpossibleEvidence,
    Place,
    Source,
    listing,
    nearest,
    plural,
    printable_lines,
)

_QUERY_WITH_OPTIONS = re.compile(r"\s*(?:P|p|Pr)\((?:[^()]|\([^()]*\))*\)(\s+--|\s*\|)")

# These are the names that other tools have for our commands.
_ELSEWHERE = dict.fromkeys(["variables", "vars", "nodes", "ls", "list", "print"], "show") | {
    "evidence": "observe", "given": "observe", "clear": "forget", "reset": "new", "open": "load",
    "query": "ask", "fit": "learn", "plot": "draw", "?": "help",
}  # fmt: skip

_OPENERS = ("var", "let", "table", "arcs", "define", "constraint", "latent", "decision", "utility")


class Repl(Session):
    """A session that reads entries and carries them out."""

    def __init__(self) -> None:
        super().__init__(all_commands() | session_commands(self._answers_to, self.run))
        self._scripts: list[Path] = []  # those that are running, the outermost first
        self._due: list[str] = []  # parameters that the running script's one model must have

    def present(self, answers: Iterable[Answer], *, as_json: bool) -> None:
        """Show the answers of one command to the user."""
        show(answers, as_json=as_json, in_repl=True)

    def report(self, error: Error, where: str) -> None:
        """Tell the user why an entry failed. `where` is its script and line, if it has them."""
        complain(error, where=where)

    def feed(
        self,
        lines: Iterable[str],
        script: str | None = None,
        *,
        echo: bool = False,
        more_to_come: bool = False,
    ) -> bool:
        """Carry out every entry, and say whether they all went well. A script stops at an error.

        With `more_to_come`, it is no fault that a table still lacks some of its entries.
        """
        fine = True
        for went_well in self._attempts(entries(lines), script, echo):
            fine &= went_well
            if self.ended or (script and not fine):
                break
        if more_to_come and self.waiting is not None and self._lacks_only_entries(self.waiting):
            self.waiting = None
        if self.waiting is not None:
            complain(self.waiting, "waiting")
            if self.workspace.excuse_looks():
                note("Pictures leave that out until it fits the model; undo takes it back.")
            else:
                note("The model is incomplete until that is mended; undo takes it back.")
            fine, self.waiting = False, None
        return fine

    def _lacks_only_entries(self, fault: Error) -> bool:
        """Say whether each problem is a gap in a table that is being given entry by entry."""
        tables = (s for s in gathered(self.workspace.statements) if isinstance(s, Conditional))
        places = {table.child.place for table in tables if isinstance(table.body, Entries)}
        return all(problem.place in places for problem in fault.problems)

    def run(self, name: str, *, echo: bool = False, let: Let | None = None) -> bool:
        """Run a script, and say whether it went well. `let` holds over all that it defines."""
        path = locate_script(name)
        if path.resolve() in self._scripts:
            raise Error(f"{name} is already running, and cannot run itself.")
        text, workspace = read_source(path).text, self.workspace
        # Where a parameter can only be the one model's, a misspelling is found before any answer.
        has_one_model = len(re.findall(r"^\s*(?:load|run)\b", text, re.MULTILINE)) == 1
        due = [n for n in let or () if has_one_model and not re.search(_defining(n), text)]
        outer = workspace.held, self._due, self.is_at_prompt
        self.is_at_prompt = False
        workspace.held, self._due = {**(let or {}), **workspace.held}, due
        self._scripts.append(path.resolve())
        token = beside.set(path.parent)
        try:
            if let:
                workspace.hold()
            if fine := self.feed(text.split("\n"), name, echo=echo):
                self._require_parameters(let or ())
            return fine
        finally:
            beside.reset(token)
            self._scripts.pop()
            workspace.held, self._due, self.is_at_prompt = outer

    def _require_parameters(self, names: Iterable[str]) -> None:
        """Raise an error unless the script, or a model that it has loaded, has each parameter."""
        for name in names:
            if name not in self.workspace.seen:
                raise no_parameter(name, sorted(self.workspace.seen))

    def _attempts(self, typed: Iterable[Entry], script: str | None, echo: bool) -> Iterator[bool]:
        """Carry out the entries in turn, and yield whether each went well.

        A run of statements is taken in together, since each build of the model checks all of it.
        """
        run: list[tuple[Entry, Change]] = []
        for entry in typed:
            if (change := self._sound_change(entry, script)) is not None:
                run.append((entry, change))
                continue
            yield from self._take_in(run, script, echo)
            run = []
            yield self._attempt(entry, script, echo)
        yield from self._take_in(run, script, echo)

    def _sound_change(self, entry: Entry, script: str | None) -> Change | None:
        """Return the entry as statements, or None if it is anything else or has a syntax error."""
        try:
            return _change(entry, script) if self._is_change(entry.text) else None
        except Error:
            return None

    def _is_change(self, text: str) -> bool:
        """Say whether the text begins as a statement does, and not as a query or a command."""
        first = _first_word(text)
        if first in self.commands:  # A plug-in may have a command called style or layout.
            return is_looks(text) and _parses(text)
        if _QUERY_WITH_OPTIONS.match(text) or not is_statement(text):
            return False
        if is_parameter(text):  # Wet = T and digits = 6 are more likely meant for observe and set.
            is_taken = first in self.settings or first in self.workspace.known_variables
            return not (is_taken or is_query(text))
        return not is_table(text) or re.search(r"\)\s*=|\)[^)]*:", text) is not None

    def _take_in(
        self, run: Sequence[tuple[Entry, Change]], script: str | None, echo: bool
    ) -> Iterator[bool]:
        """Add a run of statements at once. If that fails, halve it until a fault stands alone."""
        if not run:
            return
        if self._extend_quietly([change for _, change in run]):
            for entry, _ in run:
                self._echo(entry, echo)
            yield True
        elif len(run) == 1:
            yield self._attempt(run[0][0], script, echo)  # This says what the fault is.
        else:
            yield from self._take_in(run[: len(run) // 2], script, echo)
            yield from self._take_in(run[len(run) // 2 :], script, echo)

    def _extend_quietly(self, changes: Sequence[Change]) -> bool:
        """Add all the changes or none of them, and say which."""
        self._refresh()
        if not self.workspace.can_take_together(changes):
            return False
        try:
            self.waiting = self.workspace.extend(changes)
        except (Error, MemoryError):
            return False
        return True

    def _echo(self, entry: Entry, echo: bool) -> None:
        if echo:
            say(printable_lines(f"\n{self.workspace.name}> {entry.text.strip()}"))

    def _attempt(self, entry: Entry, script: str | None, echo: bool) -> bool:
        """Carry out one entry, report any error, and say whether it went well."""
        self._echo(entry, echo)
        token = digits.set(self.settings["digits"])
        try:
            with one_command():
                if (path := self.workspace.path) is not None:
                    note_input(path, extension(path))
                self._execute(entry, script)
        except click.exceptions.Exit as ended:
            return ended.exit_code == 0
        except (Error, MemoryError, click.ClickException) as error:
            self.report(self._worded(error), f"{script}:{entry.line}: " if script else "")
            return False
        finally:
            digits.reset(token)
        return True

    def _worded(self, error: Exception) -> Error:
        """Return the error as the REPL words it."""
        match error:
            case click.UsageError(ctx=click.Context(info_name=name)):
                return Error(f"{error.format_message().rstrip('.')}. See help {name}.")
            case click.ClickException():
                return Error(error.format_message())
            case ImpossibleEvidence(clash=clash):
                if held := [fact.shown for fact in self.facts if fact.shown in clash]:
                    return Error(f"{error.message} You observed {listing(held)}; see help forget.")
        return error if isinstance(error, Error) else OUT_OF_MEMORY

    def _execute(self, entry: Entry, script: str | None) -> None:
        """Take an entry as a query if it reads as one, and else as a command or a statement."""
        text = entry.text.rstrip()
        self.workspace.cause = _first_line(entry)
        first = _first_word(text)
        try:
            if not _is_arithmetic(text):
                read_query(text)
        except Error:
            if self._is_change(text):
                self._refresh()
                self.waiting = self.workspace.extend([_change(entry, script)])
            elif first in self.commands or _QUERY_WITH_OPTIONS.match(text):
                self._run_line(text)
            elif not is_query(text) and (error := _foreign_statement(entry, script)):
                raise error from None
            elif is_row(text):
                message = "this row has no table. End the line before with =, as in P(B | A) ="
                raise Error(message) from None
            elif first in FORMS and not is_query(text) and first not in self.workspace.variables:
                raise Error(f"this is not a whole {first} statement. {FORMS[first]}") from None
            elif is_parameter(text) and not is_query(text):
                raise self._no_parameter(first, text) from None
            elif "(" in text or is_query(text):
                raise
            else:
                raise self._no_command(first or text.strip()) from None
        else:
            self._run_line(text)

    def _run_line(self, text: str) -> None:
        """Run a query or a command, and present its answers."""
        with self._parsed(text, {}) as context, closing(answers_of(context)) as answers:
            self.present(answers, as_json=context.params.get("as_json", False))
        if context.info_name == "load":
            self._require_parameters(self._due)

    def _answers_to(self, text: str, **defaults: object) -> list[Answer]:
        """Run a query or a command with other defaults for its options, and return its answers."""
        with self._parsed(text, defaults) as context:
            return list(answers_of(context))

    def _parsed(self, text: str, defaults: dict[str, object]) -> click.Context:
        """Parse a line into a context for its command. A bare query is an `ask`."""
        name, _, rest = without_comment(text).replace("\t", " ").partition(" ")
        is_command = name in self.commands and not rest.lstrip().startswith(("⊥", "_|_", ","))
        if is_command and name in WHOLE_LINE:
            words, evidence = [name, *filter(None, [rest.strip()])], ""
        elif _is_arithmetic(text) and not is_command:
            words, evidence = split_command(text)
            query = list(takewhile(lambda word: not re.match("--[a-z]", word), words))
            words = ["ask", *words[len(query) :], "--", " ".join(query)]
        elif _QUERY_WITH_OPTIONS.match(text):
            words, evidence = split_command(f"ask {text}")
        elif is_query(text) and not is_command:
            words, evidence = ["ask", "--", without_comment(text)], ""
        else:
            words, evidence = split_command(text)
        return self._context(words[0], words[1:], evidence, defaults)

    def _no_parameter(self, name: str, text: str) -> Error:
        """Return the error for NAME = VALUE, where the name is a setting's or a variable's."""
        line = without_comment(text)
        if name in self.settings:
            return Error(f"{name} is a setting: write set {line}. For a parameter, let {line}.")
        return Error(f"{name} is a variable. Write observe {line}, or give a table: P({name}) = …")

    def _no_command(self, word: str) -> Error:
        guess = _ELSEWHERE.get(word) or nearest(word, [*self.commands, *_OPENERS])
        mend = "A query is written P(…); help lists the rest."
        if word in self.workspace.variables:
            mend = f"Type P({word}) for its distribution, or show {word} for its table."
        elif guess and guess != word:
            mend = f"Did you mean {guess}?"
        return Error(f"no command named {word}. {mend}")

    def _context(
        self, name: str, words: list[str], evidence: str, defaults: dict[str, object]
    ) -> click.Context:
        """Give a command its words, the evidence after the bar, the settings and the model."""
        if name not in self.commands:
            raise self._no_command(name)
        if "--help" in words:
            name, words, evidence = "help", [name], ""
        command = self.commands[name]
        takes_model = any(
            isinstance(each, ModelArgument) and each.is_wanted(words) for each in command.params
        )
        takes_formula = any(isinstance(each, SubjectArgument) for each in command.params)
        given = self._given_words(name, evidence)
        if takes_model or (takes_formula and self.has_model) or name in ("observe", "save"):
            self._refresh()
        if name not in WHOLE_LINE:
            words = _without_quotes(words, formula=takes_formula)
        settings = {key: value for key, value in self.settings.items() if value is not None}
        names = {each.name for each in command.params}
        if self.facts and "data" in names and "given" not in names:
            note(f"What is observed does not apply to {name}, which goes by the data alone.")
        if takes_model:
            settings["model"] = self.model()
        return command.make_context(name, given + words, obj=self, default_map=settings | defaults)

    def _given_words(self, name: str, after_bar: str) -> list[str]:
        """Return the words that pass on what was typed after the bar as --given."""
        option = next((each for each in self.commands[name].params if each.name == "given"), None)
        if option is None and after_bar:
            raise Error(f"{name} takes no evidence.")
        texts = [after_bar]
        # Our option asks the session what is observed. One of a plug-in's own can only take text.
        if option is not None and not isinstance(option, GivenOption):
            texts.insert(0, ", ".join(fact.unambiguous for fact in self.facts))
        return [word for text in texts if text for word in ("--given", text)]

    def _refresh(self) -> None:
        """Take in any edit to the model's file, and say so."""
        try:
            if self.refresh():
                changes = self.workspace.changes
                kept = f", and kept {plural(changes, 'change')} typed here" if changes else ""
                note(f"Read {self.workspace.name} again{kept}.")
        except Error as error:
            complain(error)
            note("The file has changed and cannot be read, so this is the last good model.")


def _is_arithmetic(text: str) -> bool:
    """Say whether the line is meant as arithmetic on probabilities, or as E, Var, H or I."""
    return is_query(text) and is_calculation(text)


def _defining(parameter: str) -> str:
    """Return a pattern that any definition of the parameter has in it."""
    return rf"\b{re.escape(family_of(parameter)[0])}(\[[^\]]*\])?\s*="


def _first_word(text: str) -> str:
    return re.split(r"[^\w-]", text.lstrip(), maxsplit=1)[0]


def _first_line(entry: Entry) -> str:
    return entry.text.strip().partition("\n")[0]


def _foreign_statement(entry: Entry, script: str | None) -> Error | None:
    """Return the error for a statement in another notation, such as A -> B, if this is one."""
    from pgm.language.reading.mends.choose import as_statement

    source = Source(entry.text, script, entry.line)
    place = Place(source, len(source.text) - len(source.text.lstrip()))
    hint = as_statement(place)
    return Error(f"this is not a statement as it stands. {hint}", place) if hint else None


def _parses(text: str) -> bool:
    """Say whether the text has the syntax of model statements."""
    try:
        parse_tree(Source(text), "model")
    except Error:
        return False
    return True


def _change(entry: Entry, script: str | None) -> Change:
    """Read an entry as model statements."""
    source = Source(without_last_comments(entry.text), script, entry.line)
    return Change(Part(source, ModelText(source)), _first_line(entry))


def _without_quotes(words: list[str], *, formula: bool) -> list[str]:
    """Drop the double quotes that hold a path or a title together, but not those of a name."""

    def is_text(before: str, word: str) -> bool:
        if before == "--given":
            return "=" in word
        return (before.startswith("-") and before != "--") or not formula

    pairs = zip(["", *words], words, strict=False)
    return [unquoted(word) if is_text(before, word) else word for before, word in pairs]
