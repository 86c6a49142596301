"""A finished drawing, and the files that it makes."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pgm.drawing.web_page import WebPage
from pgm.storage.tags import tagged
from pgm.storage.writing import require_writable, write_whole
from pgm.text.errors import Error, listing, plural

if TYPE_CHECKING:
    from pgm.drawing.compose import Composition

FORMATS = ("svg", "png", "pdf", "dot")
"""The formats in which Graphviz's frames are saved."""
TEX_FORMATS = ("tikz", "tex")
ALL_FORMATS = (*FORMATS, *TEX_FORMATS, "html")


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
    positions : dict of str to (float, float)
        The centre of each drawn variable in the first frame.

    Examples
    --------
    >>> import pgm
    >>> drawing = pgm.draw(pgm.load("rusty_robot"), given="Wet=F")
    >>> drawing
    <pgm.Drawing of 1 page>
    >>> drawing.graphviz.node(drawing.ids["Rusty"], fillcolor="gold")
    """

    _origin: Composition | Mapping[str, str] | None = None
    """What made the frames. A pickle has its TeX by format instead, or if it is old, nothing."""
    _page: Callable[[], WebPage] | None = None
    """What makes the interactive page, if this is a plain picture of a model."""

    def __init__(
        self,
        frames: Sequence[Any],
        ids: Mapping[str, str],
        _origin: Composition | Mapping[str, str] | None = None,
        _page: Callable[[], WebPage] | None = None,
    ) -> None:
        self.frames = tuple(frames)
        """A `graphviz.Digraph` for each page. Changes made to them show in what is saved."""
        self.ids = ids
        """The name of each drawn variable's node in the frames."""
        self._origin, self._page = _origin, _page

    def __getnewargs__(self) -> tuple[Any, ...]:
        texts = {}
        with suppress(Error):
            texts = {form: self._tex(form) for form in TEX_FORMATS}
        return self._settled(), self.ids, texts

    @property
    def graphviz(self) -> Any:
        """The `graphviz.Digraph` of the first frame."""
        return self.frames[0]

    @property
    def positions(self) -> dict[str, tuple[float, float]]:
        """Each variable's centre in the first frame, in points, with y growing downwards.

        With plates there is one entry for each family. On a slide, which is 720 by 405 points, the
        origin is the top left corner.
        """
        from pgm.drawing.graphviz.edits import centres_in

        centres = centres_in(self._settled()[0])
        return {name: centres[node] for name, node in self.ids.items()}

    def page(self) -> WebPage:
        """Return the model as a web page, on which a click observes a state.

        The page opens with the drawing's evidence. It has a layout of its own, since its nodes hold
        bars, so changes to `frames` do not show in it.

        Returns
        -------
        WebPage
            It works in a notebook's output, and its `save` writes it as one file.

        Examples
        --------
        >>> import pgm
        >>> pgm.draw(pgm.load("rusty_robot"), given="Wet=F").page()  # doctest: +ELLIPSIS
        <pgm.WebPage of ... kB>
        """
        if self._page is None:
            raise Error(
                "a page shows a model and its evidence. It cannot be made from a build, a path, "
                "a junction tree or another marked picture, or from a pickled drawing. Draw the "
                "model by itself, or save this as an SVG."
            )
        return self._page()

    def _settled(self) -> tuple[Any, ...]:
        """Return the frames, with arcs, notes and plates following any nodes that were moved."""
        from pgm.drawing.graphviz.edits import with_loose_edges

        if self._origin is None or isinstance(self._origin, Mapping):
            return tuple(map(with_loose_edges, self.frames))
        return self._origin.settled(self.frames)

    def _tex(self, form: str) -> str:
        """Return the text of a .tikz or a .tex file."""
        from pgm.drawing.tikz.picture import document, picture

        if not self._origin:
            raise Error("this drawing has only Graphviz's frames. For TikZ, draw the model again.")
        if isinstance(self._origin, Mapping):
            return self._origin[form]
        return (picture if form == "tikz" else document)(self._origin.as_edited(self.frames))

    def _files(self, form: str) -> list[bytes]:
        """Return the contents of the file, or the files, that hold the drawing in this format."""
        from pgm.drawing.graphviz.files import render

        if form == "html":
            return [self.page().html.encode()]
        if form in TEX_FORMATS:
            return [self._tex(form).encode()]
        if form == "dot":
            return [frame.source.encode() for frame in self._settled()]
        return render(self._settled(), form)

    def __repr__(self) -> str:
        return f"<pgm.Drawing of {plural(len(self.frames), 'page')}>"

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        from pgm.drawing.graphviz.files import render

        [image] = render(self._settled()[:1], "png")
        # These bytes of a PNG hold its width. It is shown at half that, so that it looks sharp.
        return image, {"width": int.from_bytes(image[16:20]) // 2}

    def save(self, path: str | os.PathLike[str]) -> list[Path]:
        """Write the drawing as SVG, PNG, PDF, DOT or TikZ, or as an interactive page.

        Several frames make one PDF, or one TikZ picture with Beamer overlays. In the other formats
        they make numbered files, such as `step-1.png` and `step-2.png` for the path `step.png`.

        Parameters
        ----------
        path : str or path-like
            The file to write. Its suffix chooses the format: .svg, .png, .pdf, .dot, .tikz for a
            picture to input, .tex for a whole document, or .html for what `page` gives.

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
        pages = self._files(format_of(path))
        places = len(str(len(pages)))
        numbered = [path.with_stem(f"{path.stem}-{n + 1:0{places}}") for n in range(len(pages))]
        paths = numbered if len(pages) > 1 else [path]
        for target in paths:  # A build is written whole or not at all.
            require_writable(target)
        for target, page in zip(paths, pages, strict=True):
            write_whole(target, [page])
        return paths


def format_of(path: Path, forms: Sequence[str] = ALL_FORMATS) -> str:
    """Return the format that the path's suffix names, which must be one of `forms`."""
    if (form := path.suffix.lower()[1:]) not in forms:
        raise Error(f"{path} must end in {listing([f'.{form}' for form in forms], 'or')}.")
    return form
