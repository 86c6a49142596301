"""A finished drawing, and the files that it makes."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pgm.storage.tags import tagged
from pgm.storage.writing import require_writable, write_whole
from pgm.text.errors import Error, listing, plural

FORMATS = ("svg", "png", "pdf", "dot")

_DPI = 192
"""The resolution of a PNG, which makes a slide 1920 by 1080 pixels."""

_MAX_PIXELS = 12_000
"""The most pixels along one side of a PNG."""


@tagged("Drawing")
class Drawing:
    """A diagram, or the frames of a build. `pgm.draw` makes one.

    In a notebook, a drawing shows its first frame.

    Attributes
    ----------
    frames : tuple of graphviz.Digraph
        The graph of each page. Changes made to them show in what is saved.
    graphviz : graphviz.Digraph
        The first frame.
    ids : mapping of str to str
        The name of each drawn variable's node in the frames.

    Examples
    --------
    >>> import pgm
    >>> drawing = pgm.draw(pgm.load("rusty_robot"), given="Wet=F")
    >>> drawing
    <pgm.Drawing of 1 page>
    >>> drawing.graphviz.node(drawing.ids["Rusty"], fillcolor="gold")
    """

    def __init__(self, frames: Sequence[Any], ids: Mapping[str, str]) -> None:
        self.frames = tuple(frames)
        """A `graphviz.Digraph` for each page. Changes made to them show in what is saved."""
        self.ids = ids
        """The name of each drawn variable's node in the frames."""

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.frames, self.ids

    @property
    def graphviz(self) -> Any:
        """The `graphviz.Digraph` of the first frame."""
        return self.frames[0]

    def __repr__(self) -> str:
        return f"<pgm.Drawing of {plural(len(self.frames), 'page')}>"

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        [image] = _render(self.frames[:1], "png")
        # These bytes of a PNG hold its width. It is shown at half that, so that it looks sharp.
        return image, {"width": int.from_bytes(image[16:20]) // 2}

    def save(self, path: str | os.PathLike[str]) -> list[Path]:
        """Write the drawing as SVG, PNG, PDF or DOT.

        Several frames make one PDF. In the other formats they make numbered files, such as
        `step-1.png` and `step-2.png` for the path `step.png`.

        Parameters
        ----------
        path : str or path-like
            The file to write. It must end in .svg, .png, .pdf or .dot, which chooses the format.

        Returns
        -------
        list of pathlib.Path
            The files that were written.

        Examples
        --------
        >>> import pgm
        >>> import tempfile
        >>> drawing = pgm.draw(pgm.load("rusty_robot"))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     [file.name for file in drawing.save(f"{folder}/robot.svg")]
        ['robot.svg']
        """
        path = Path(path)
        pages = _render(self.frames, form := format_of(path))
        if form == "pdf":
            pages = [_joined(pages)]
        places = len(str(len(pages)))
        numbered = [path.with_stem(f"{path.stem}-{n + 1:0{places}}") for n in range(len(pages))]
        paths = numbered if len(pages) > 1 else [path]
        for target in paths:  # A build is written whole or not at all.
            require_writable(target)
        for target, page in zip(paths, pages, strict=True):
            write_whole(target, [page])
        return paths


def format_of(path: Path, forms: Sequence[str] = FORMATS) -> str:
    """Return the format that the path's suffix names, which must be one of `forms`."""
    if (form := path.suffix.lower()[1:]) not in forms:
        raise Error(f"{path} must end in {listing([f'.{form}' for form in forms], 'or')}.")
    return form


def _render(frames: Sequence[Any], form: str) -> list[bytes]:
    """Return the contents of a file for each frame, in the format `form`."""
    from pgm.drawing.graphviz.process import run

    if form == "dot":
        return [frame.source.encode() for frame in frames]
    if form == "svg":
        try:
            both = run([(frame.source, kind) for frame in frames for kind in ("svg:cairo", "svg")])
        except Error:  # Graphviz for macOS has no cairo. Any other failure will come again.
            return list(map(_with_stand_in_fonts, run([(frame.source, "svg") for frame in frames])))
        return list(map(_searchable, both[::2], both[1::2]))
    return run(
        [((_for_pixels(frame) if form == "png" else frame).source, form) for frame in frames]
    )


def _for_pixels(frame: Any) -> Any:
    """Return a copy of the frame with a resolution and a largest size, unless it sets its own."""
    frame, inches = frame.copy(), _MAX_PIXELS / _DPI
    frame.graph_attr = {"dpi": f"{_DPI}", "size": f"{inches},{inches}"} | frame.graph_attr
    return frame


def _searchable(outlined: bytes, worded: bytes) -> bytes:
    """Merge two SVGs of one frame: one with its text as outlines, and one with it as words.

    Outlines look the same on every machine. The words lie unseen over them, to be found.
    """
    [transform] = re.findall(rb'<g id="graph0" class="graph" (transform="[^"]*")', worded)
    words = b"\n".join(re.findall(rb"<text .*?</text>", worded))
    drawing = re.sub(rb'<g id="surface[0-9]+">', b"<g>", outlined.rpartition(b"</svg>")[0])
    return drawing + b'<g opacity="0" %s>\n%s\n</g>\n</svg>\n' % (transform, words)


def _with_stand_in_fonts(worded: bytes) -> bytes:
    """Name a font for the machines that lack ours, in an SVG whose text is words alone."""

    def with_fonts(found: re.Match[bytes]) -> bytes:
        weight = b' font-weight="600"' if b"semibold" in found[2].lower() else b""
        weight = b"" if b"font-weight" in found[0] else weight
        family = b'font-family="Source Sans Pro,Helvetica,Arial,sans-serif"'
        return found[1] + family + weight + found[3]

    return re.sub(rb'(<text [^>]*?)font-family="(Source Sans[^"]*)"([^>]*>)', with_fonts, worded)


def _joined(pages: Sequence[bytes]) -> bytes:
    """Join pages into one PDF.

    Doing so also leaves out the date, so that the same input gives the same file.
    """
    from pypdf import PdfWriter

    writer, joined = PdfWriter(), io.BytesIO()
    for page in pages:
        writer.append(io.BytesIO(page))
    writer.write(joined)
    return joined.getvalue()
