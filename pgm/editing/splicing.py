"""Write later texts into an earlier one, and change no more of it than they replace."""

import itertools
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pgm.editing.changes import Merger
from pgm.editing.wording.passages import Passage, names_bound_by, outlines
from pgm.editing.wording.remnants import remnant
from pgm.editing.wording.texts import (
    COUNT,
    comment_on_heading,
    comments_in,
    end_of_rows,
    ends_in_comment,
    line_around,
    with_comment,
    without_comments,
    words_in,
)
from pgm.language.reading.statements import extent
from pgm.language.reading.trees import kind, outermost, parts
from pgm.language.syntax import Arc, Bidirected, Declaration, Link, Role, Statement
from pgm.text.edits import Edit, applied
from pgm.text.errors import Source

_TRAILING = re.compile(rf"\A(({COUNT.pattern})+|[ \t]*,)")
"""What goes when a statement does: the note that `learn` writes after a row, or a last comma."""
_COMMENT = re.compile(r"[ \t,;]*(#.*)?\r?\Z")


class _Piece(NamedTuple):
    """Text that stands for a passage. It is `own` if it was there before, and was not moved in."""

    text: str
    own: bool
    fits_a_loop: bool = True


class Splicer:
    """A first text and the changes to it. Whatever `is_stale` is left out of them all."""

    def __init__(self, sources: Sequence[Source], is_stale: Callable[[Statement], bool]) -> None:
        self._sources, self._outlines = sources, outlines(sources)
        said = [[s for passage in outline for s in _said(passage)] for outline in self._outlines]
        self._merger = Merger(said)
        self._stale = {id(each) for text in said for each in text if is_stale(each)}

    @property
    def start(self) -> int:
        """The offset at which the statements of the first text begin."""
        return self._outlines[0][0].start if self._outlines[0] else len(self._sources[0].text)

    def edits(self, *, keep_names: bool, into_loops: bool = False) -> list[Edit]:
        """Return the edits to the first text.

        With `keep_names`, a table that leaves a loop leaves its variables there, in a var. With
        `into_loops`, a new open loop's tables stand in the old loops, if they all replace some.
        """
        moved: dict[int, list[_Piece]] = {}
        added: list[str] = []
        bodies: dict[int, str] | None = {} if into_loops else None
        for source, outline in zip(self._sources[:0:-1], self._outlines[:0:-1], strict=True):
            writer = _Writer(source.text, self._merger.replaced, self._stale, moved, keep_names)
            added.insert(0, self._change(writer, outline, bodies))
        text = self._sources[0].text
        writer = _Writer(text, self._merger.replaced, self._stale, moved, keep_names)
        writer.bodies = bodies or {}
        edits = [
            writer.edit(passage, pieces)
            for passage in self._outlines[0]
            if (pieces := writer.outermost(passage)) is not None
        ]
        if ending := "".join(f"{each}\n" for each in added if each):
            before = applied(text, edits)
            gap = "\n" if before and not before.endswith("\n") else ""
            edits.append(Edit(len(text), len(text), gap + _after(before, ending)))
        return edits

    def _change(
        self, writer: "_Writer", outline: Sequence[Passage], bodies: dict[int, str] | None
    ) -> str:
        """Move a change's statements to the places that they take, and return all the others."""
        text, staying, start = writer.text, "", 0
        taking: dict[int, list[_Piece]] = {}
        for passage in outline:
            # The comments above a statement go with it, and so does the one beside it.
            rest = line_around(text, passage.start, passage.end)[1]
            end = passage.end + (len(rest) if _COMMENT.match(rest) else 0)
            pieces = writer.outermost(passage)
            edits = [writer.edit(passage, pieces)] if pieces else []
            whole = applied(text, edits, start, end).rstrip(" \t,;").lstrip(",;")
            if pieces == []:
                whole = ""
            elif bodies is not None and not pieces and (own := self._replacing_body(text, passage)):
                bodies |= own
                whole = ""
            elif (place := self._place_of(passage)) is not None:
                is_plain = kind(passage.node) not in ("for", "let", "table")
                taking.setdefault(id(place), []).append(_Piece(whole.strip(), False, is_plain))
                whole = ""
            staying += f"\n{whole}" if ends_in_comment(staying) and whole[:1] != "\n" else whole
            start = end
        for place_id, pieces in taking.items():
            writer.moved[place_id] = pieces + writer.moved.get(place_id, [])
        return (staying + text[start:]).strip()

    def _replacing_body(self, text: str, loop: Passage) -> dict[int, str]:
        """Return the text of each table in an open loop, by the id of the statement it replaces.

        The result is empty unless the passage is such a loop, and all of it replaces something.
        """
        if not loop.is_loop or kind(parts(loop.node)[2]) != "endless":
            return {}
        body = next(iter(loop.passes.values()))
        places = [None if each.is_loop else self._place_of(each) for each in body]
        texts = []
        for each in body:
            note = _TRAILING.match(line_around(text, each.start, each.end)[1])
            texts.append(text[each.start : each.end] + (note[0] if note else ""))
        return {} if None in places else dict(zip(map(id, places), texts, strict=True))

    def _place_of(self, passage: Passage) -> Statement | None:
        """Return the statement of an earlier text whose place the passage takes, if any."""
        for statement in _said(passage):
            if (first := self._merger.place_of(statement)) is not statement:
                return first
        return None


class _Writer:
    """A writer of the passages of one text, as the later texts leave them.

    `moved` holds the pieces that take the place of each statement, by its id. For a passage that
    is to stay as it is, the methods return None in place of its pieces.
    """

    def __init__(
        self,
        text: str,
        replaced: set[int],
        stale: set[int],
        moved: dict[int, list[_Piece]],
        keep_names: bool,
    ) -> None:
        self.text, self.replaced, self.stale = text, replaced, stale
        self.moved, self.keep_names = moved, keep_names
        self.bodies: dict[int, str] = {}
        """The text that replaces all the passes of a statement, by the id of the first."""
        self._rewritten: dict[int, str] = {}  # the same, by the start of the statement's passage
        # These two are about the outermost passage that is being written.
        self._gone: set[int] = set()  # the ids of the statements that it no longer says
        self._dropped: set[int] = set()  # the starts of the passages that are gone in every pass

    def outermost(self, passage: Passage) -> list[_Piece] | None:
        """Return what stands for a passage that is in no loop."""
        said = _said(passage)
        gone = [each for each in said if id(each) in self.replaced or id(each) in self.stale]
        if not gone:
            return None
        if len(gone) < len(said):  # What does no harm when it is said twice may as well stay.
            gone = [each for each in gone if id(each) in self.stale or not _may_be_repeated(each)]
        self._gone = set(map(id, gone))
        self._dropped = self._gone_in_every_pass(passage) if passage.is_loop else set()
        for each in passage.within() if self.bodies else ():
            if each.statements and id(each.statements[0]) in self.bodies:
                self._rewritten[each.start] = self.bodies[id(each.statements[0])]
        if self._rewritten.keys() & {each.start for each in passage.within()}:
            self._dropped.discard(passage.start)
        pieces = self._pieces(passage, ())
        # What is still waiting for its place could not be put there.
        following = [piece for each in said for piece in self.moved.pop(id(each), ())]
        if pieces is None and following:
            pieces = [self._as_it_is(passage)]
        return None if pieces is None else pieces + following

    def _gone_in_every_pass(self, loop: Passage) -> set[int]:
        losing: set[int] = set()
        keeping: set[int] = set()
        for passage in loop.within():
            for statement in _said(passage):
                (losing if id(statement) in self._gone else keeping).add(passage.start)
        return losing - keeping

    def _as_it_is(self, passage: Passage) -> _Piece:
        return _Piece(self.text[passage.start : passage.end], True)

    def _pieces(self, passage: Passage, loops: Sequence[Passage]) -> list[_Piece] | None:
        """Return what stands for a passage within these loops."""
        if passage.start in self._rewritten:
            return [_Piece(self._rewritten[passage.start], True)]
        if passage.start in self._dropped and not (self.keep_names and passage.is_loop):
            return self._left_behind(passage)
        if passage.is_loop:
            return self._loop(passage, loops)
        if kind(passage.node) == "table" and not passage.statements and self._gone:
            return []  # Only the first pass defines it, and the parts of a split loop must not.
        if self._gone.isdisjoint(map(id, passage.statements)):
            return None
        kept = [each for each in passage.statements if id(each) not in self._gone]
        if kept and kind(passage.node) in ("arcs", "style", "layout"):
            pieces = [_Piece(text, True) for text in remnant(self.text, passage, kept)]
            return self._lost_comments(passage, pieces) + pieces
        pieces = []
        for is_gone, run in itertools.groupby(passage.statements, lambda s: id(s) in self._gone):
            if not is_gone:
                pieces += (_Piece(text, True) for text in remnant(self.text, passage, list(run)))
                continue
            for statement in run:
                if all(self._fits(each, loops) for each in self.moved.get(id(statement), ())):
                    pieces += self.moved.pop(id(statement), ())
        return self._lost_comments(passage, pieces) + pieces if kept else pieces

    def _lost_comments(self, passage: Passage, pieces: Sequence[_Piece]) -> list[_Piece]:
        """Return the comments that stood in a list of names which has been written anew."""
        staying = {comment for piece in pieces for comment in comments_in(piece.text)}
        comments = comments_in(self.text[passage.start : passage.end])
        return [_Piece(comment, False) for comment in comments if comment not in staying]

    def _left_behind(self, passage: Passage) -> list[_Piece]:
        """Return what stays of a loop or of a statement in one, when all its passes are gone."""
        if passage.is_loop:
            tables = {p.start: p for p in passage.within() if not p.is_loop}
            cuts = [self.edit(tables[start], []) for start in sorted(tables)]
            rest = applied(self.text, cuts, passage.start, passage.end)
            return [_Piece(comment, False) for comment in comments_in(rest)]
        if not self.keep_names or kind(passage.node) not in ("conditional", "define", "factor"):
            return []
        names = outermost(parts(passage.node)[0], "name")
        return [_Piece(f"var {', '.join(self.text[slice(*extent(n))] for n in names)}", True)]

    def _fits(self, piece: _Piece, loops: Sequence[Passage]) -> bool:
        """Return whether a piece means within these loops what it means outside them."""
        bound = {name for loop in loops for name in names_bound_by(loop.node)}
        return not loops or (piece.fits_a_loop and bound.isdisjoint(words_in(piece.text)))

    def _loop(self, loop: Passage, loops: Sequence[Passage]) -> list[_Piece] | None:
        """Split a loop's range into runs of passes that are still written alike."""
        if self._gone.isdisjoint(map(id, _said(loop))):
            return None
        _, first, last, _ = parts(loop.node)
        opening = self.text[loop.start : extent(first)[0]]
        low, high = (self.text[slice(*extent(bound))] for bound in (first, last))
        as_written = self.text[extent(last)[1] : loop.end]
        passes = list(loop.passes.items())
        if is_open := kind(last) == "endless":  # Its last passes may lie beyond what was read.
            whole = len([each for passage in passes[0][1] for each in _said(passage)])
            passes = [pair for pair in passes if sum(len(_said(p)) for p in pair[1]) >= whole]
            high = ""
        bodies = [(n, self._pass(loop, body, loops)) for n, body in passes]
        runs = [list(run) for _, run in itertools.groupby(bodies, lambda pair: pair[1])]
        # The loop goes on to its last bound, even with no pass left, so that this may still grow.
        may_grow = kind(last) != "NUMBER" and not is_open
        goes_on = may_grow and len(runs) > 1 and runs[-1][0][1] != as_written
        # But a last pass that is given as that, as by P(X[n]) = 0.9, must remain the last.
        spelt = {}
        ends_alone = goes_on and bodies[-2][1] == as_written
        if ends_alone and _names_index(bodies[-1][1], as_written, high):
            goes_on, spelt = False, {bodies[-1][0]: high, bodies[-2][0]: f"{high}-1"}
        pieces: list[_Piece] = []
        for run in runs:
            if isinstance(body := run[0][1], list):
                pieces += body
                continue
            start = low if run is runs[0] else run[0][0]
            end = high if run is runs[-1] and not goes_on else run[-1][0]
            if spelt:
                start, end = high if run is runs[-1] else start, spelt.get(run[-1][0], end)
            pieces.append(_Piece(f"{opening}{start}..{end}{body}", True))
        if goes_on and not self._dropped:
            pieces.append(_Piece(f"{opening}{bodies[-1][0] + 1}..{high}{as_written}", True))
        return pieces

    def _pass(
        self, loop: Passage, body: Sequence[Passage], loops: Sequence[Passage]
    ) -> str | list[_Piece]:
        """Return the text of one pass, from after the bounds, or pieces that need no loop."""
        written = [(passage, self._pieces(passage, [*loops, loop])) for passage in body]
        changed = [(passage, pieces) for passage, pieces in written if pieces is not None]
        pieces = [piece for _, some in changed for piece in some]
        keeps_some = any(_said(passage) for passage, some in written if some is None)
        if changed and not keeps_some and not any(piece.own for piece in pieces):
            return pieces
        edits = itertools.starmap(self.edit, changed)
        return applied(self.text, edits, extent(parts(loop.node)[2])[1], loop.end)

    def edit(self, passage: Passage, pieces: Sequence[_Piece]) -> Edit:
        """Return the edit that puts the pieces, one to a line, in the place of a passage."""
        start, end = passage.start, passage.end
        if not (pieces and pieces[-1].own) or start in self._dropped:
            after = line_around(self.text, start, end)[1]
            end += len(after) - len(_TRAILING.sub("", after))
        is_gone = start in self._dropped or not any(piece.own for piece in pieces)
        if is_gone and kind(passage.node) in ("conditional", "factor", "table"):
            end, pieces = self._with_its_comment(passage, end, pieces)
        before, after = line_around(self.text, start, end)
        if not pieces:
            return _deletion(self.text, start, end, before, after)
        line_break = "\n" + before[: len(before) - len(before.lstrip())]
        text = line_break.join(piece.text for piece in pieces)
        text = _after(self.text[max(start - 1000, 0) : start], text)
        if ends_in_comment(text) and not _COMMENT.match(after):
            end += len(after) - len(after.lstrip())
            text += line_break
        return Edit(start, end, text)

    def _with_its_comment(
        self, table: Passage, end: int, pieces: Sequence[_Piece]
    ) -> tuple[int, Sequence[_Piece]]:
        """Return where a table that goes ends, and the pieces with the comment on its heading."""
        old, after = self.text[table.start : table.end], line_around(self.text, end, end)[1]
        comment = comment_on_heading(old)
        end = max(end, end_of_rows(self.text, table.start, table.end))
        grows = "\n" not in old and pieces and "\n" in pieces[-1].text
        if grows and after.lstrip().startswith("#"):
            comment, end = after, end + len(after)  # It must not pass for that of a new last row.
        if not comment:
            return end, pieces
        if not pieces:
            return end, [_Piece(comment.strip(), False)]
        return end, [*pieces[:-1], pieces[-1]._replace(text=with_comment(pieces[-1].text, comment))]


def _names_index(body: str | Sequence[_Piece], as_written: str, index: str) -> bool:
    """Return whether a pass has gained a name with this index, as X[n] has n."""
    text = body if isinstance(body, str) else "\n".join(piece.text for piece in body)
    pattern = re.compile(rf"\w\[([^\[\]]*,)? *{re.escape(index)} *[,\]]")
    return len(pattern.findall(text)) > len(pattern.findall(as_written))


def _deletion(text: str, start: int, end: int, before: str, after: str) -> Edit:
    """Return the edit that removes a statement, and its line if nothing else is on that."""
    rest = re.sub(r"\A[ \t]*;?\s*", "", after)
    end += len(after) - len(rest)
    if rest:
        return Edit(start, end, "")
    if before.strip():
        return Edit(start - len(before) + len(before.rstrip()), end, "")
    return Edit(start - len(before), min(end + 1, len(text)), "")


def _after(before: str, text: str) -> str:
    """Return the text so that it can follow: after `var A, B,`, `p = 0.1` needs its let."""
    is_bare = re.match(r"\w+(\[[^\]]*\])?\s*=", text)
    return f"let {text}" if is_bare and without_comments(before).rstrip().endswith(",") else text


def _said(passage: Passage) -> list[Statement]:
    return [statement for each in passage.within() for statement in each.statements]


def _may_be_repeated(statement: Statement) -> bool:
    is_bare = isinstance(statement, Declaration) and statement.states is None
    return is_bare or isinstance(statement, Arc | Link | Bidirected | Role)
