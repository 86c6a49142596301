"""Read a model in XML, whose outermost element says which format it is in."""

from pathlib import Path

from pgm.formats.xml import xdsl, xmlbif
from pgm.formats.xml.markup import read_xml
from pgm.language.syntax import Statement
from pgm.text.errors import Error

_READERS = {"bif": xmlbif.read, "smile": xdsl.read}


def read(path: Path) -> list[Statement]:
    root = read_xml(path)
    if root.tag not in _READERS:
        raise Error(f"this is neither XMLBIF nor XDSL: it begins with <{root.tag}>.", root.place)
    return _READERS[root.tag](root)
