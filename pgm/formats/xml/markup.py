"""Read XML as a tree whose elements know their places. Nothing is expanded or fetched."""

import re
from pathlib import Path
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from pgm.language.numbers import read_floats
from pgm.language.syntax import Word
from pgm.storage.reading import read_bytes
from pgm.text.errors import Error, Place, Source, TooLarge, composed
from pgm_solvers.ir.arithmetic import Array

MAX_NESTING = 100
"""The greatest depth to which elements may be nested."""

_DECLARATION = re.compile(
    rb"\A(?:\xef\xbb\xbf)?((?>\s+|<!--.*?-->)*+)(<\?xml\s[^>]*>)", re.I | re.S
)


class Element:
    """An XML element. Its tag has no namespace. Tags and attributes' names are in lower case."""

    def __init__(self, tag: str, attributes: dict[str, str], place: Place) -> None:
        self.tag, self.place = tag.rpartition("}")[2].lower(), place
        self.attributes = {key.lower(): composed(value) for key, value in attributes.items()}
        self.children: list[Element] = []
        self.pieces: list[str] = []

    @property
    def word(self) -> Word:
        """The element's text, without the space around it."""
        return Word(composed("".join(self.pieces)).strip(), self.place)

    @property
    def numbers(self) -> Array:
        """The numbers in the element's text."""
        return read_floats("".join(self.pieces), self.place)

    def all(self, *tags: str) -> list["Element"]:
        """Return the children that have any of these tags."""
        return [child for child in self.children if child.tag in tags]

    def one(self, tag: str) -> "Element":
        """Return the child with this tag, or raise an error unless there is exactly one."""
        if len(found := self.all(tag)) != 1:
            raise Error(f"this <{self.tag}> needs one <{tag}>, and has {len(found)}.", self.place)
        return found[0]


class _Tree:
    """The parser's target, which builds the elements as it calls `start`, `data` and `end`."""

    def __init__(self, data: bytes, name: str) -> None:
        # The parser decodes the bytes itself. This text is only for showing lines in errors.
        self.source = Source(data.decode(errors="replace"), name)
        self.open = [Element("file", {}, Place(self.source, 0))]
        self.parser = DefusedXMLParser(target=self)
        self.expat = self.parser.parser
        # Without this, an entity that an unread DTD might declare would vanish from an attribute.
        self.expat.NotStandaloneHandler = lambda: (
            not re.search(rb"&(?!#|lt;|gt;|amp;|quot;|apos;)", data)
        )

    def place(self) -> Place:
        """Return the place that the parser has reached."""
        starts = self.source.line_starts
        offset = starts[min(self.expat.CurrentLineNumber, len(starts)) - 1]
        return Place(
            self.source, min(offset + self.expat.CurrentColumnNumber, len(self.source.text))
        )

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self.open) > MAX_NESTING:
            raise TooLarge(f"elements may be nested at most {MAX_NESTING} deep.", self.place())
        element = Element(tag, attributes, self.place())
        self.open[-1].children.append(element)
        self.open.append(element)

    def data(self, text: str) -> None:
        self.open[-1].pieces.append(text)

    def end(self, _: str) -> None:
        self.open.pop()


def _mended_declaration(found: re.Match[bytes]) -> bytes:
    """Return the opening of a file as XML requires it, which JavaBayes does not.

    The declaration must come before any blank line or comment, and its keywords must be in lower
    case. A file that declares ASCII is read as UTF-8, which an editor has saved any accents in.
    """
    before, declaration = found.groups()
    return re.sub(rb"(?<=['\"])(us-)?ascii", b"utf-8", declaration.lower()) + before


def read_xml(path: Path) -> Element:
    """Parse the file and return its outermost element."""
    data = _DECLARATION.sub(_mended_declaration, read_bytes(path))
    tree = _Tree(data, str(path))
    try:
        tree.parser.feed(data)
        tree.parser.close()
    except DefusedXmlException:
        raise Error("this XML declares an entity, and pgm expands none.", tree.place()) from None
    except ParseError as error:
        raise Error(f"this is not valid XML: {ErrorString(error.code)}.", tree.place()) from None
    except (LookupError, ValueError) as error:
        raise Error(f"cannot read {path}: {error}. Save it with the encoding UTF-8.") from None
    return tree.open[0].children[0]
