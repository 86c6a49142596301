"""Turn a request for a picture into a drawing."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from html import escape

from pgm.drawing.compose import Composition
from pgm.drawing.graphviz.engines import DIRECTIONS
from pgm.drawing.layout.figure import Look
from pgm.drawing.output import Drawing
from pgm.drawing.scenes import captions
from pgm.drawing.scenes.content import content_of
from pgm.drawing.scenes.models import ModelPicture, Request
from pgm.drawing.scenes.scene import Scene
from pgm.drawing.scenes.themes import BODY, theme_named
from pgm.drawing.stories.builds import Build
from pgm.drawing.stories.decisions import induction_scenes
from pgm.drawing.stories.forward import forward_scenes
from pgm.drawing.stories.messages import MessageBuild
from pgm.drawing.web_page import WebPage
from pgm.explanations.explanation import AnyWorking
from pgm.explanations.forward import ForwardPass
from pgm.explanations.messages.working import MessagePassing
from pgm.explanations.working import Working
from pgm.inference.engine import Engine
from pgm.inference.summary import size_in_words, summary
from pgm.language.maths import read_caption
from pgm.language.names import family_of
from pgm.networks.dynamic.unrolling import unroll
from pgm.networks.network import Network
from pgm.text.errors import Error, choose, listing

Story = Callable[[ModelPicture], Scene]
"""What makes a picture's scene, such as the paths that decide an independence."""

_MAX_PORTRAYED = 60
"""The most variables, or factors, that a model may have and still show itself as a diagram."""


def draw_model(engine: Engine, request: Request, story: Story, look: Look) -> Drawing:
    """Draw a model, with whatever its `story` highlights."""
    scene = story(ModelPicture(engine, request))
    if look.title and not scene.subtitle and not request.dots:
        scene.subtitle = captions.subtitle(size_in_words(engine.network, numbers=request.cpts))
    is_plain = story is ModelPicture.scene
    page = partial(_page_of, engine, request, look) if is_plain else None
    return _finish([scene], look, by_family=request.plates, page=page)


def _page_of(engine: Engine, request: Request, look: Look) -> WebPage:
    """Make the page on which a model can be clicked, unless the request marks what it cannot."""
    from pgm.drawing.html.document import document

    still = {
        "a query": request.question is not None,
        "a Markov blanket": request.blanket is not None,
        "plates": request.plates,
        "a CPDAG": request.graph == "cpdag",
        "variables that are observed with no value": bool(request.observed),
    }
    if asked := [what for what, is_asked in still.items() if is_asked]:
        raise Error(f"a page cannot show {listing(asked, 'or')}. Leave that out, or draw an SVG.")
    return WebPage(document(engine, request, look))


def draw_build(working: AnyWorking, look: Look) -> Drawing:
    """Draw an elimination, messages, a forward pass or a backward induction, as frames."""
    if isinstance(working, Working):
        scenes = Build(working).scenes()
    elif isinstance(working, MessagePassing):
        scenes = MessageBuild(working, has_key=not look.no_caption).scenes()
    elif isinstance(working, ForwardPass):
        scenes = forward_scenes(working)
    else:
        scenes = induction_scenes(working)
    return _finish(list(scenes), look, by_family=False)


def _finish(
    scenes: Sequence[Scene],
    look: Look,
    *,
    by_family: bool,
    page: Callable[[], WebPage] | None = None,
) -> Drawing:
    """Put the scenes on pages, and record the node of each variable, or family, in the first.

    A title or a subtitle in `look` goes on the first alone.
    """
    if look.direction is not None:
        choose("direction", look.direction, DIRECTIONS)
    for scene in scenes if look.no_caption else ():
        scene.title, scene.legend = "", {}
        scene.subtitle = scene.badge = scene.panel = scene.footer = None
    first = scenes[0]
    if look.title is not None:
        first.title = look.title
    if look.subtitle is not None:
        first.subtitle = content_of(read_caption(look.subtitle), BODY, "secondary")
    ids: dict[str, str] = {}
    for key, node in first.nodes.items():
        if node.name and not node.is_factor:
            ids.setdefault(family_of(node.name)[0] if by_family else node.name, key)
    composition = Composition(scenes, look)
    return Drawing(composition.frames(), ids, composition, page)


def dots_of(network: Network, width: int) -> dict[int, int]:
    """Return the variables of the last step, each with the one before it. A step has `width`."""
    count = len(network.variables)
    return {variable: variable - width for variable in range(count - width, count)}


def portrait(engine: Engine) -> str:
    """Return a model as HTML: its diagram if it is small, and otherwise its summary."""
    network, request, drawn = engine.network, Request(), engine
    if time := network.time:
        drawn = Engine(unroll(network, time.last + 2))
        request = Request(dots=dots_of(drawn.network, len(time.series)))
    if max(len(network.variables), len(network.graph.factors)) <= _MAX_PORTRAYED:
        with suppress(Error):  # Graphviz may be missing
            image, size = draw_model(
                drawn, request, ModelPicture.scene, Look(theme_named("light"))
            )._repr_png_()
            source = f"data:image/png;base64,{b64encode(image).decode()}"
            names = escape(", ".join(network.variables.names))
            return f'<img width="{size["width"]}" alt="{names}" src="{source}">'
    return summary(engine)._repr_html_()
