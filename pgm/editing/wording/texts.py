"""Make edits to a text, or to the bytes of the file that it was read from."""

import re
from collections.abc import Callable, Iterable

from pgm.text.edits import Edit, applied
from pgm.text.errors import Place
from pgm.text.originals import Original

QUOTED = r'"(?:[^"\\\n]|\\.)*"|[“”„][^“”"\n]*[“”"]|\$(?:[^$\\\n]|\\.)*\$'
"""A name in quotes or a formula in a label, within which # begins no comment."""
COUNT = re.compile(r" +# (n = [0-9,.]+|no data)(?= +#| *$)", re.MULTILINE)
"""The note that `learn` writes after a row."""
_UP_TO_A_COUNT = re.compile(rf"[^=#\n]*{COUNT.pattern}", re.MULTILINE)


def applied_to_file(contents: bytes, edits: Iterable[Edit]) -> bytes:
    """Make edits of a source in the bytes that it was read from, and leave all others alone."""
    original = Original(contents.decode())
    return applied(original.text, map(original.edit, edits)).encode()


def without_comments(text: str, instead: Callable[[str], str] = lambda _: "") -> str:
    """Return the text with each comment left out, or with what stands `instead` of it."""
    return re.sub(
        rf"{QUOTED}|(#.*)", lambda found: instead(found[1]) if found[1] else found[0], text
    )


def end_of_code(text: str, start: int, end: int) -> int:
    """Return where a part of a text ends, but for the comments and separators that close it.

    >>> end_of_code("T: 0.9,  # likely", 0, 17)
    6
    """
    code = without_comments(text[start:end], lambda comment: " " * len(comment))
    return start + len(code.rstrip(" \t\r\n,;("))


def end_of_rows(text: str, start: int, end: int) -> int:
    """Return where a table ends, with its last row's comment if it spans several lines.

    Beside a table on one line, or after a closing bracket by itself, a comment is about it all.
    """
    _, line_break, last_line = text[start:end].rpartition("\n")
    comment = re.match(r"[ \t,]*#.*", line_around(text, start, end)[1])
    return end + len(comment[0]) if comment and line_break and last_line.strip(" \t)]}") else end


def comment_on_heading(table: str) -> str:
    """Return the comment between a table's heading and its first row, with the space before it.

    >>> comment_on_heading("P(B | A) =  # Smith\\n  T: 1  # sure")
    '  # Smith'
    """
    line = table.partition("\n")[0]
    code = without_comments(line).rstrip()
    return line[len(code) :].rstrip() if code.endswith(("=", "(", "[")) else ""


def with_comment(statement: str, comment: str) -> str:
    """Return the statement with a comment at the end of its first line, unless it has that."""
    lines = statement.split("\n")
    first = next((at for at, line in enumerate(lines) if without_comments(line).strip()), 0)
    if not lines[first].endswith(comment.strip()):
        lines[first] += comment
    return "\n".join(lines)


def has_count(row: Place) -> bool:
    """Return whether the line of a table's row goes on to a note from `learn`."""
    return bool(_UP_TO_A_COUNT.match(row.source.text, row.offset))


def comments_in(text: str) -> list[str]:
    return [found[1] for found in re.finditer(rf"{QUOTED}|(#.*)", text) if found[1]]


def words_in(text: str) -> set[str]:
    """Return the words of a text, but for those in its comments."""
    return set(re.findall(r"\w+", without_comments(text)))


def ends_in_comment(text: str) -> bool:
    line = text.rpartition("\n")[2]
    return without_comments(line) != line


def line_around(text: str, start: int, end: int) -> tuple[str, str]:
    """Return what stands before a part of a text on its first line, and after it on its last."""
    line_end = text.find("\n", end)
    return text[text.rfind("\n", 0, start) + 1 : start], text[
        end : None if line_end < 0 else line_end
    ]
