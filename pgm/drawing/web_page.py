"""An interactive page, once it has been made."""

import os
from dataclasses import dataclass
from pathlib import Path

from pgm.storage.tags import tagged
from pgm.storage.writing import write_whole
from pgm.text.errors import Error


@tagged("WebPage")
@dataclass(frozen=True, repr=False)
class WebPage:
    """A model as one web page, which needs no server and no network. `Drawing.page` makes one.

    In a notebook it shows itself in a frame, where it can be clicked.

    Attributes
    ----------
    html : str
        The whole document.

    Examples
    --------
    >>> import pgm
    >>> page = pgm.draw(pgm.parse("P(Heads) = 1/2")).page()
    >>> '<button data-variable="Heads" data-state="T" data-p="0.5"' in page.html
    True
    """

    html: str

    def __repr__(self) -> str:
        return f"<pgm.WebPage of {len(self.html.encode()) / 1000:,.0f} kB>"

    def _repr_html_(self) -> str:
        from html import escape

        # The sandbox keeps the page's script and styles away from the notebook's.
        return (
            '<iframe title="An interactive model" sandbox="allow-scripts" '
            'style="width:100%;height:560px;border:0;resize:vertical" '
            f'srcdoc="{escape(self.html)}"></iframe>'
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file, whose name must end in .html."""
        if Path(path).suffix.lower() != ".html":
            raise Error(f"{path} must end in .html.")
        write_whole(Path(path), [self.html])
