"""Write figures as one `tikzpicture`, with named nodes and a few named styles, to be edited.

Several figures become the overlays of a Beamer frame. The picture shrinks to fit its line.
"""

from collections.abc import Sequence

from pgm.drawing.layout.figure import Figure
from pgm.drawing.tikz.commands import Writer, size_of
from pgm.drawing.tikz.content import POINTS_IN_A_CM
from pgm.text.errors import TooLarge

MAX_CM = 500
"""The longest side of a picture. TeX can measure 575 cm, and a page of PDF 508."""

_FIT = r"min(1, (\linewidth-\parindent-1pt)/{:.2f}cm, 0.78*\textheight/{:.2f}cm)"


def picture(figures: Sequence[Figure], *, fit: str = _FIT) -> str:
    """Return a picture to input. `fit` is its scale, with fields for its width and its height."""
    size = size_of(figures) / POINTS_IN_A_CM
    if size.max() > MAX_CM:
        raise TooLarge(
            f"this picture would be {size.max() / 100:.1f} m long, and TeX's limit is "
            f"{MAX_CM / 100:g} m. Draw it with --plates or --around VAR, or save it as a PDF."
        )
    writer = Writer(figures)
    body = writer.body()
    lines = [
        r"% \fit is the scale, which you may set to a number.",
        rf"\pgfmathsetmacro{{\fit}}{{{fit.format(*size)}}}",
        *(
            rf"\definecolor{{{name}}}{{HTML}}{{{rgb}}}"
            for name, rgb in writer.setter.colours.items()
        ),
        *writer.setter.macros.values(),
        r"\tikzset{scale=\fit, transform shape,",
        *(f"  {name}/.style={{{style}}}," for name, style in writer.styles.items()),
        "}",
        *body,
    ]
    indented = "".join(f"  {line}\n" for line in lines)
    return f"\\begin{{tikzpicture}}\n{indented}\\end{{tikzpicture}}%\n"


def document(figures: Sequence[Figure]) -> str:
    """Return a whole document: a page the size of the picture, or for a build a Beamer frame."""
    if len(figures) > 1:
        opening = r"""\documentclass[aspectratio=169]{beamer}
\usepackage{tikz}
\usefonttheme[onlymath]{serif}
\setbeamertemplate{navigation symbols}{}
\setbeamersize{text margin left=0pt, text margin right=0pt}
"""
        fit = r"min((\paperwidth-1pt)/{:.2f}cm, (\paperheight-8pt)/{:.2f}cm, 1.5)"
        drawn = picture(figures, fit=fit)
        body = f"\\begin{{frame}}[plain, fragile]\n\\centering\n{drawn}\\end{{frame}}\n"
    else:
        width, height = figures[0].page.size / POINTS_IN_A_CM + 0.02
        opening = rf"""\documentclass{{article}}
\usepackage[paperwidth={width:.2f}cm, paperheight={height:.2f}cm, margin=0pt]{{geometry}}
\usepackage{{amsmath, amssymb, tikz}}
\pagestyle{{empty}}
"""
        body = f"\\noindent\n{picture(figures, fit='1')}"
    if not figures[0].look.transparent:
        opening += _page_colour(figures[0].look.theme.page, is_beamer=len(figures) > 1)
    return f"{opening}\\begin{{document}}\n{body}\\end{{document}}\n"


def _page_colour(colour: str, *, is_beamer: bool) -> str:
    if colour == "#FFFFFF":
        return ""
    use = r"\setbeamercolor{background canvas}{bg=page}" if is_beamer else r"\pagecolor{page}"
    return f"\\definecolor{{page}}{{HTML}}{{{colour[1:]}}}\n{use}\n"
