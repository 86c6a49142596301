"""Go on parsing a model after each syntax error, at the next statement.

This is panic-mode recovery: the parser forgets the statement that it was in, and tokens are skipped
until another can begin. No token is parsed more than twice, so the time stays linear.
"""

from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from pgm.language.reading.parse import Failure, Lex, model_error
from pgm.language.reading.recovery.boundaries import END, Tokens, braces, nesting
from pgm.language.reading.recovery.losses import Losses
from pgm.language.reading.tokens import UNKNOWN, Tokeniser
from pgm.language.reading.trees import Node, first_token, kind, parts, statements_in
from pgm.language.reading.unreserved import OPENERS
from pgm.language.syntax import MAX_PROBLEMS
from pgm.text.edits import mends_in
from pgm.text.errors import Error, Place, Source

MAX_SKIPPED = 100_000
"""The most tokens that are skipped in search of the next statement. Then the parser gives up."""

_ANY_LOOP = "for _ in 1..1 {"
"""What stands in for a loop's faulty heading, so that its body can be parsed."""


def resumed(failure: Failure, parser: Lark, source: Source, text: str) -> tuple[Node, Losses]:
    """Parse the rest of a text after its first failure. Return the sound part, and the losses."""
    return _Recovery(failure, parser, source, text).finish(failure)


class _Recovery:
    """A parse that has failed at least once."""

    def __init__(self, failure: Failure, parser: Lark, source: Source, text: str) -> None:
        self.parser, self.source, self.text = parser, source, text
        self.cursor: Any = failure.interactive_parser
        self.values: list[Any] = self.cursor.parser_state.value_stack
        self.tokeniser = Tokeniser(parser.lexer_conf)
        stream = self.tokeniser.lex(text, is_strict=False)
        postlex = parser.options.postlex
        self.tokens = Tokens(postlex.process(stream) if postlex else stream, source)
        self.errors: list[Error] = []
        self.lost: list[list[Token]] = []
        self.faulty_loops: set[int] = set()  # where their counters stand
        self.are_braces_in_doubt = False
        self.is_cut_short = False

    def finish(self, failure: Failure) -> tuple[Node, Losses]:
        """Parse to the end of the text, or until there are too many faults."""
        at = self._index_of(failure)
        while (resumption := self._recover(failure, at)) is not None:
            at = resumption
            try:
                while (token := self.tokens[at]).type != END:
                    self.cursor.feed_token(token)
                    at += 1
                return self._outcome(self.cursor.feed_token(token))
            except UnexpectedToken as next_failure:
                failure = next_failure
                failure.interactive_parser = self.cursor
        for counter in self._open_loops():  # Where they should end is not known.
            self.faulty_loops.add(counter.start_pos or 0)
            self.cursor.feed_token(Token("RBRACE", "}"))
        return self._outcome(self.cursor.feed_token(Token(END, "")))

    def _index_of(self, failure: Failure) -> int:
        if isinstance(failure, UnexpectedCharacters):
            return self.tokens.index(failure.pos_in_stream or 0)
        token = failure.token
        return self.tokens.index(token.end_pos if token.type == END else token.start_pos)

    def _recover(self, failure: Failure, at: int) -> int | None:
        """Note the fault at this token. Return the one at which to resume, or None to stop."""
        first = self._start_of_statement(at)
        error = model_error(failure, self.parser, self.source, self.text, self._lexer(first, at))
        self._forget_statement()
        first = self._after_sound_lines(first, at, error)
        if first == at and self.tokens[at].type == END and (loops := self._open_loops()):
            line = Place(self.source, loops[-1].start_pos or 0).line
            error = Error(f"{error.message} The loop on line {line} is still open.", error.place)
        is_for_a_brace = self.tokens[at].type == END or self.tokens[at] == "}"
        if not (first == at and is_for_a_brace and self.are_braces_in_doubt):
            self.errors.append(error)
        end = self._end_of_statement(first, at, error)
        self.lost.append(lost := self.tokens.between(first, end))
        self.is_cut_short = len(self.errors) >= MAX_PROBLEMS or end - at >= MAX_SKIPPED
        if self.is_cut_short or self.tokens[end].type == END:
            return None
        is_loop = lost[0].type == "FOR" and "in" in lost[2:3] and "}" not in lost
        is_loop |= braces(lost) > 0 and lost[0].type not in OPENERS - {"FOR"}
        if is_loop:
            self._open_any_loop(self.tokens.start(first))
        has_a_brace = any(token.type != "STRING" and "}" in token for token in lost)
        may_end_a_loop = has_a_brace and (lost[0].type == "FOR" or bool(self._open_loops()))
        self.are_braces_in_doubt |= is_loop or may_end_a_loop or braces(lost) > 0
        return end

    def _lexer(self, first: int, at: int) -> Lex:
        """Return a function that gives the tokens of the faulty statement, as far as the fault."""
        known = list(takewhile(lambda t: t.type != UNKNOWN, self.tokens.between(first, at + 1)))
        return lambda text: [token for token in known if (token.start_pos or 0) < len(text)]

    # The parser's stack

    def _depth_between_statements(self) -> int:
        """Return how many values on the stack belong to whole statements and to open loops."""
        state = self.cursor.parser_state
        for depth in range(len(self.values), 0, -1):
            value = self.values[depth - 1]
            awaits_statement = "var" in state.parse_conf.states[state.state_stack[depth]]
            if awaits_statement or (isinstance(value, Tree) and value.data == "_statement"):
                return depth
        return 0

    def _start_of_statement(self, at: int) -> int:
        """Return the first token of the statement that the parser is in, or else `at`."""
        unfinished = self.values[self._depth_between_statements() :]
        if not unfinished or unfinished == [";"]:
            return at
        if kind(unfinished[0]) != "model":
            return self.tokens.index(first_token(unfinished[0]).start_pos or 0)
        # The parser has closed a block. If a stray brace in a table did that, the table is lost.
        last = parts(unfinished[0])[-1:] if len(unfinished) == 1 else []
        is_in_a_line = self.tokens[at] == "}" and not self.tokens.begins_a_line(at)
        if not (last and is_in_a_line and kind(parts(last[0])[-1]) == "rows"):
            return at
        table = parts(unfinished[0]).pop()
        earlier = range(self.tokens.index(first_token(table).start_pos or 0), -1, -1)
        return next(each for each in earlier if self.tokens[each].type in OPENERS)

    def _forget_statement(self) -> None:
        """Put the parser back to where a statement can begin, and keep all that is whole."""
        if list(map(kind, self.values[-2:])) == ["model", "RBRACE"]:
            self.cursor.feed_token(Token("VAR", "var"))  # This finishes the loop before it.
        depth, states = self._depth_between_statements(), self.cursor.parser_state.state_stack
        unfinished = self.values[depth:]
        del self.values[depth:], states[depth + 1 :]
        # An LALR parser closes a block on seeing a brace or the end, before it knows which is due.
        if unfinished and kind(unfinished[0]) == "model" and parts(unfinished[0]):
            _, following = self.cursor.choices()["_statement"]
            self.values.append(Tree("_statement", parts(unfinished[0])))
            states.append(following)

    def _open_loops(self) -> list[Token]:
        """Return the counter of each loop that the parser is in."""
        pairs = zip(self.values, self.values[1:], strict=False)
        return [counter for word, counter in pairs if kind(word) == "FOR"]

    def _open_any_loop(self, offset: int) -> None:
        self.faulty_loops.add(offset)
        for token in self.tokeniser.lex(_ANY_LOOP):
            self.cursor.feed_token(Token(token.type, token, offset, end_pos=offset))

    # What is lost

    def _after_sound_lines(self, first: int, at: int, error: Error) -> int:
        """Parse again a whole statement that ran on into the faulty line. Return where it ends."""
        blamed = min(self._reach(error))
        starts = (each for each in range(at, first, -1) if self.tokens.start(each) <= blamed)
        line = next(filter(self.tokens.begins_a_line, starts), None)
        if line is None or not self.tokens.begins_afresh(line, first):
            return first
        try:
            for token in [*self.tokens.between(first, line), Token("SEMICOLON", ";")]:
                self.cursor.feed_token(token)
            if self._is_between_statements():
                return line
        except UnexpectedToken:
            pass
        self._forget_statement()
        return first

    def _is_between_statements(self) -> bool:
        """Say whether the parser is after a whole statement, and if so put that statement away."""
        if "VAR" not in self.cursor.accepts():
            return False
        self.cursor.feed_token(Token("VAR", "var"))
        self._forget_statement()
        return True

    def _reach(self, error: Error) -> tuple[int, int]:
        """Return the offsets between which an error and the text that its hint rewrites lie."""
        assert error.place is not None
        edits = [edit for mend in mends_in(error.args[0]) for edit in mend.edits]
        starts, ends = [edit.start for edit in edits], [edit.end for edit in edits]
        return min([error.place.offset, *starts]), max([error.place.offset, *ends])

    def _end_of_statement(self, first: int, at: int, error: Error) -> int:
        """Return the token at which the parser may resume, after a fault at the token `at`."""
        if self.tokens[at].type == END:
            return at
        tokens, (_, rewritten), loops = self.tokens, self._reach(error), self._open_loops()
        loop_line = Place(self.source, loops[-1].start_pos or 0).line if loops else 0
        for end, depth, open_braces in self._skipped(first):
            token = tokens[end]
            if token.type == END or end - at >= MAX_SKIPPED:
                break
            could_close = token == "}" and loops and open_braces <= 0 and end >= at
            if could_close and tokens.closes_a_loop(end, loop_line):
                break
            if end < at or tokens.start(end) < rewritten:
                continue
            is_in_a_body = tokens[first].type == "FOR" and tokens[end - 1] == "{"
            if tokens.opens_a_statement(end) or (is_in_a_body and token.type in OPENERS):
                break
            if tokens.defines_a_parameter(end) or (depth <= 0 and tokens.begins_afresh(end, first)):
                break
        return end

    def _skipped(self, first: int) -> Iterator[tuple[int, int, int]]:
        """Yield each later token's index, and how many brackets and braces are open before it."""
        depth = open_braces = 0
        for at in count(first):
            depth += nesting(self.tokens[at])
            open_braces += braces([self.tokens[at]])
            yield at + 1, depth, open_braces

    def _outcome(self, tree: Node) -> tuple[Node, Losses]:
        """Take the faulty loops out of the tree, since what they repeat cannot be worked out."""
        unread: list[Node] = []
        loops = (each for each in statements_in(tree) if kind(each) == "for")
        for block in [tree, *(parts(loop)[-1] for loop in loops)]:
            unread += filter(self._is_faulty, parts(block))
            parts(block)[:] = [each for each in parts(block) if not self._is_faulty(each)]
        losses = Losses(self.source, tree, self.errors, self.lost, unread, self.is_cut_short)
        return tree, losses

    def _is_faulty(self, statement: Node) -> bool:
        return kind(statement) == "for" and first_token(statement).start_pos in self.faulty_loops
