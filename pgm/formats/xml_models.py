"""Models in XML, whose outermost element says which format they are in."""

from pathlib import Path

from pgm.errors import Error
from pgm.formats import xdsl, xmlbif
from pgm.formats.markup import read_xml
from pgm.structure.statements import Statement

_READERS = {"bif": xmlbif.read, "smile": xdsl.read}


def read(path: Path) -> list[Statement]:
    root = read_xml(path)
    if root.tag not in _READERS:
        raise Error(f"this is neither XMLBIF nor XDSL: it begins with <{root.tag}>.", root.place)
    return _READERS[root.tag](root)
