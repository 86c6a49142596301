"""Embed the letters that a page uses, so that it is set as Graphviz measured it."""

import io
import string
from base64 import b64encode
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont

from pgm.drawing.graphviz.process import font_folders

_FAMILY = "pgm Sans"
"""The name of the cut-down font. Its licence, the OFL, keeps "Source" for the whole one."""
_WEIGHTS = {"Regular": 400, "Semibold": 600}
_NAME_RECORDS, _LEGAL_RECORDS = [1, 4, 6], [0, 13, 14]


def font_faces(text: str) -> str:
    """Return the CSS that declares our font, with only ASCII and the characters of this text."""
    faces = []
    for cut, weight in _WEIGHTS.items():
        font = _cut_down(font_folders()[0] / f"SourceSansPro-{cut}.ttf", string.printable + text)
        source = f"url(data:font/woff;base64,{b64encode(font).decode()})"
        faces.append(f'@font-face{{font-family:"{_FAMILY}";font-weight:{weight};src:{source}}}')
    return "\n".join(faces)


def _cut_down(path: Path, text: str) -> bytes:
    """Return a font as WOFF, with only the glyphs of this text, and with its copyright notice."""
    options = subset.Options(hinting=False, layout_features=["kern"])
    options.name_IDs = _NAME_RECORDS + _LEGAL_RECORDS
    subsetter, file = subset.Subsetter(options), io.BytesIO()
    subsetter.populate(unicodes=set(map(ord, text)))
    with TTFont(path, recalcTimestamp=False) as font:
        subsetter.subset(font)
        for record in font["name"].names:
            if record.nameID in _NAME_RECORDS:
                record.string = _FAMILY.replace(" ", "")
        font.flavor = "woff"
        font.save(file)
    return file.getvalue()
