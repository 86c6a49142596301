"""Mathematics for Graphviz, which has none.

A label keeps a cell for each formula. Matplotlib's mathtext turns the formula into outlines in
Computer Modern, and those are laid over the rendered page, so they are the same in every format.
"""

import html
import logging
import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pgm.language.maths import as_text, for_mathtext
from pgm.language.styles import Maths
from pgm.text.errors import Error, printable
from pgm_solvers.ir.arithmetic import Floats

_CELL = re.compile(
    r'<td title="\$(?P<source>[^"]*)\$" (?P<attributes>[^>]*)>'
    r'<font point-size="(?P<size>[0-9.]+)" color="(?P<colour>#\w+)".*?</td>'
)
_BASELINE = 0.31
"""How far the baseline lies below the middle of a line, in ems."""
_ENLARGED = 1.08
"""The factor that makes Computer Modern look as large as the text beside it."""


class Outline(NamedTuple):
    """The contours of a formula, each a closed run of cubic Bézier curves, and how to fill them."""

    contours: Sequence[Floats]
    colour: str
    maths: Maths


@lru_cache(maxsize=4096)
def _typeset(maths: Maths) -> tuple[list[Floats], Floats, Floats]:
    """Return a formula's contours in ems, with the lower left and upper right of their box."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(family="STIXGeneral", math_fontfamily="cm")  # The first is for \text.
    logger = logging.getLogger("matplotlib.mathtext")
    logger.addFilter(_is_serious)
    try:
        vertices, codes = text_to_path.get_text_path(font, f"${for_mathtext(maths)}$", ismath=True)
    except ValueError:
        raise Error(f"the formula ${maths.source}$ cannot be set. Write it more simply.") from None
    finally:
        logger.removeFilter(_is_serious)
    points = np.array(vertices).reshape(-1, 2) * _ENLARGED / text_to_path.FONT_SCALE
    contours = list(_contours([complex(x, y) for x, y in points.tolist()], list(codes)))
    drawn = np.vstack([np.zeros(2), *contours])
    return contours, drawn.min(0), drawn.max(0)


def _is_serious(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR


def _contours(points: Sequence[complex], codes: Sequence[int]) -> Iterator[Floats]:
    """Yield the contours of a Matplotlib path, with its lines and quadratics raised to cubics."""
    from matplotlib.path import Path

    contour: list[complex] = []
    steps = zip(points, codes, strict=True)
    for point, code in steps:
        if code == Path.MOVETO:
            contour = [point]
        elif code == Path.CURVE3:
            end, _ = next(steps)
            contour += [(contour[-1] + 2 * point) / 3, (end + 2 * point) / 3, end]
        elif code == Path.CURVE4:
            contour += [point, next(steps)[0], next(steps)[0]]
        elif code == Path.LINETO:
            contour += [contour[-1], point, point]
        elif len(contour) > 1:  # The contour is closed.
            contour += [contour[-1], contour[0], contour[0]]
            yield np.array([(point.real, point.imag) for point in contour])


def room_for(maths: Maths, size: float) -> tuple[int, int]:
    """Return the size of a cell that holds the formula, with its baseline where text has it."""
    _, low, high = _typeset(maths)
    half = max(high[1] - _BASELINE, _BASELINE - low[1], 0.6)
    return math.ceil((high[0] - low[0]) * size) + 2, math.ceil(2 * half * size)


def has_formulas(source: str) -> bool:
    return _CELL.search(source) is not None


def emptied(source: str, *, marked: bool = False) -> str:
    """Return DOT with its formulas' cells empty. If `marked`, each has a colour of its own."""
    numbers = iter(range(1, 2**24))

    def empty(cell: re.Match[str]) -> str:
        mark = f' bgcolor="#{next(numbers):06x}01"' if marked else ""
        return f'<td {cell["attributes"]} fixedsize="true"{mark}></td>'

    return _CELL.sub(empty, source)


def outlines_in(source: str, description: Any) -> Iterator[Outline]:
    """Yield the formulas of some DOT, at their places in the JSON of its `marked` form."""
    places = dict(_marks_in(description))
    for number, cell in enumerate(_CELL.finditer(source), 1):
        if number in places:  # A later statement may have given its node another label.
            maths, size = Maths(html.unescape(cell["source"]).replace("\\\\", "\\")), cell["size"]
            outline = centred_outline(maths, float(size), cell["colour"])
            yield outline._replace(contours=[places[number] + each for each in outline.contours])


def centred_outline(maths: Maths, size: float, colour: str) -> Outline:
    """Return a formula's outline, with the origin at the centre of its cell."""
    contours, low, high = _typeset(maths)
    origin = np.array([(low[0] + high[0]) / 2, _BASELINE])
    return Outline([(contour - origin) * size for contour in contours], colour, maths)


def _marks_in(graph: Any) -> Iterator[tuple[int, Floats]]:
    """Yield the number and the centre of each marked cell that Graphviz has drawn."""
    for item in graph.get("objects", []):
        colour = ""
        for operation in item.get("_ldraw_", []):
            if operation["op"] == "C":
                colour = operation.get("color", "")
            elif operation["op"] == "P" and re.fullmatch("#[0-9a-f]{6}01", colour):
                yield int(colour[1:7], 16), np.mean(operation["points"], axis=0)


def as_xdot(outline: Outline) -> str:
    """Return the operations that fill an outline in the `_background` of a graph.

    Graphviz fills one path at a time. So that letters keep their holes, the contours are made one
    path, by lines of no width from each of them back to the first.
    """
    if not outline.contours:
        return ""
    home = outline.contours[0][0]
    points = [home]
    for contour in outline.contours:
        points += [home, contour[0], *contour, *[contour[0]] * 4, home, home]
    numbers = " ".join(f"{x:.2f} {y:.2f}" for x, y in points)
    return f"c 9 -#00000000 C {len(outline.colour)} -{outline.colour} b {len(points)} {numbers} "


def as_svg(outline: Outline) -> str:
    """Return an outline as an element for Graphviz's own SVG, in which y grows downwards."""
    steps = []
    for contour in outline.contours:
        start, *rest = (f"{x:.2f},{-y:.2f}" for x, y in contour)
        steps.append(f"M{start}C{' '.join(rest)}Z")
    title = html.escape(printable(as_text(outline.maths)))
    return f'<path fill="{outline.colour}" d="{"".join(steps)}"><title>{title}</title></path>'
