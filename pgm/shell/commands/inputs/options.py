"""The options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import click

from pgm.api.functions import load_evidence, size
from pgm.api.model import SAMPLES
from pgm.drawing.output import FORMATS, TEX_FORMATS, format_of
from pgm.drawing.scenes.themes import THEMES
from pgm.formats.files import extension, is_model_name, writer_for
from pgm.language.names import unquoted
from pgm.language.queries import Evidence
from pgm.language.syntax import Operation, Word
from pgm.shell.commands.define import Action, documented
from pgm.shell.commands.host import current_host
from pgm.shell.commands.inputs.parameters import LET_SETTINGS
from pgm.storage.writing import require_writable
from pgm.text.errors import Error, Place, Source

_NOT_TABLES = {f".{form}" for form in FORMATS + TEX_FORMATS} | {
    ".pgm", ".evid", ".evidence", ".json", ".md", ".html", ".py", ".ipynb",
    ".xlsx", ".xls", ".ods", ".parquet", ".zip", ".bz2", ".xz",
}  # fmt: skip
"""Extensions, besides those of models, under which no program would read CSV."""


class GivenOption(click.Option):
    """--given, whose value is `Evidence` that begins with what the REPL has observed."""


def _evidence(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> Evidence:
    """Join what the REPL has observed with each --given, which is text or a UAI evidence file."""
    host = current_host()
    items = [] if host is None else list(host.evidence)
    for text in texts:
        if extension(Path(text)) in (".evid", ".evidence"):
            place = Place(Source(text), 0)  # An error shows the file's name.
            for name, state in load_evidence(text).items():
                items.append(Operation("=", (Word(name, place), Word(state, place, literal=True))))
        else:
            items += Evidence.read(text)
    return Evidence(items)


def _memory(_: click.Context, __: click.Parameter, value: str | None) -> int | None:
    try:
        return None if value is None else size(value)
    except Error as error:
        raise click.BadParameter(error.message) from None


def _bins(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any] | None:
    """Read each N, NAME=N or NAME=CUT,CUT,… as the keyword `bins` has it."""
    bins: dict[str, Any] = {}
    for text in texts:
        name, _equals, value = (part.strip() for part in text.rpartition("="))
        if (name := unquoted(name) or "*") in bins:
            raise click.BadParameter(f"{'a number' if name == '*' else name} is given twice.")
        if value.isascii() and value.isdigit() and len(value) < 9:
            bins[name] = int(value)
        elif "," in value and name != "*":
            bins[name] = value.removeprefix("ranges").strip("()").split(",")
        else:
            raise click.BadParameter(f"write 4, or Age=4, or Age=0,18,65,inf; not {text}.")
    return bins or None


def _picture(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    if path is not None:
        require_writable(path, None)
        if format_of(path) == "html":
            raise Error(f"--plot makes a still picture. For a page, use: pgm draw MODEL -o {path}")
    return path


plot_option = documented(
    "Add `--plot`. The command gets `plot`: a path at which a drawing can be saved, or None.",
    click.option(
        "--plot",
        metavar="FILE",
        type=click.Path(dir_okay=False, path_type=Path),
        callback=_picture,
        help="Draw it: .svg, .png, .pdf, .dot, .tikz or .tex.",
    ),
)
bins_option = documented(
    "Add `--bins`. The command gets `bins`, to pass to `pgm.learn` or `pgm.encode`.",
    click.option(
        "--bins",
        metavar="[VAR=]N",
        multiple=True,
        callback=_bins,
        help="Cut numbers into N ranges; or at given points, as in Age=0,18,inf.",
    ),
)
given_option = documented(
    "Add `--given`. The command gets `given`: an `Evidence`, with what the REPL has observed.",
    click.option(
        "--given",
        cls=GivenOption,
        metavar="EVIDENCE",
        multiple=True,
        callback=_evidence,
        help="What is known, as in 'Wet=F, not Rains'; or a UAI .evid file.",
    ),
)
exact_option = documented(
    "Add `--exact`. The command gets `exact`, which the REPL's `set exact on` also makes true.",
    click.option("--exact", is_flag=True, help="Compute in fractions."),
)
memory_option = documented(
    "Add `--memory`, which limits the command's tables without reaching its function.",
    click.option(
        "--memory",
        metavar="SIZE",
        callback=_memory,
        help="What a job's tables may take.  [default: 4G]",
    ),
)
timeout_option = documented(
    "Add `--timeout`, which limits the command's time without reaching its function.",
    click.option(
        "--timeout",
        metavar="SECONDS",
        type=click.FloatRange(0, min_open=True),
        help="Give up after this long.",
    ),
)
seed_option = documented(
    "Add `--seed`. The command gets `seed`: an int, the REPL's setting, or None.",
    click.option(
        "--seed", metavar="N", type=click.IntRange(0), help="Make the random draws repeatable."
    ),
)
counts_option = documented(
    "Add `--counts`. The command gets `counts`: the name of a column, or None.",
    click.option(
        "--counts", metavar="COLUMN", help="The column that says how often each row was seen."
    ),
)
let_option = documented(
    "Add `--let` to a command that loads its own models. It gets `let`, to pass to `pgm.load`.",
    click.option("--let", **LET_SETTINGS),
)
hidden_option = documented(
    "Add `--hidden`. The command gets `hidden`: a tuple of words, to pass to `names_in`.",
    click.option(
        "--hidden", metavar="VAR", multiple=True, help="A variable that is never observed."
    ),
)


def output_option(
    about: str, *, holds: Literal["model", "picture", "table"] | None = None
) -> Callable[[Action], Action]:
    """Return a decorator that adds `-o FILE`, which the command gets as `output`: a path or None.

    Parameters
    ----------
    about : str
        The option's help.
    holds : {"model", "picture", "table"}, optional
        What the file is for; a table is CSV. A name that does not suit is then refused before any
        work is done. A picture must have a file, except in a notebook.

    Returns
    -------
    callable

    Examples
    --------
    >>> @click.command()
    ... @output_option("Where the model goes.", holds="model")
    ... def where(output):
    ...     print(output)
    >>> where(["-o", "robot.bif"], standalone_mode=False)
    robot.bif
    """

    def check(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
        host = current_host()
        if path is None:
            if holds == "picture" and not (host and host.shows_pictures):
                mend = "say where to put it, as in -o model.png"
                raise click.UsageError(f"Missing option '-o': {mend}.")
            return None
        # With no `holds`, a plug-in may be about to save a model, which may replace its input.
        require_writable(path, extension(path) if holds in ("model", None) else None)
        if holds == "model":
            writer_for(path)
        elif holds == "picture":
            format_of(path)
        elif holds == "table" and (is_model_name(path) or extension(path) in _NOT_TABLES):
            raise Error(
                f"cannot write {path}: this gives CSV, which is not what a {extension(path)} file "
                "holds. End the name in .csv."
            )
        return path

    file = click.Path(dir_okay=False, path_type=Path)
    return click.option("-o", "--output", metavar="FILE", type=file, callback=check, help=about)


def parallel_options(action: Action) -> Action:
    """Add `--jobs` and `--scheduler`, which say where the jobs of `run_jobs` run.

    Parameters
    ----------
    action : callable
        A command's function. Under `command` the options take effect without reaching it.

    Returns
    -------
    callable
        The same function.

    Examples
    --------
    >>> [option.name for option in click.command("c")(parallel_options(lambda: None)).params]
    ['jobs', 'scheduler']
    """
    jobs = click.option(
        "--jobs", metavar="N", type=click.IntRange(1, 1024), help="Run this many jobs at once."
    )
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run jobs on a Dask cluster.")
    return jobs(scheduler(action))


def sequence_options(action: Action) -> Action:
    """Add `--sequence` and `--time`, which the command gets as the names of columns, or None.

    Parameters
    ----------
    action : callable
        A command's function.

    Returns
    -------
    callable
        The same function.

    Examples
    --------
    >>> [option.name for option in click.command("c")(sequence_options(lambda: None)).params]
    ['sequence', 'time']
    """
    sequence = click.option(
        "--sequence", metavar="COLUMN", help="The column that names each row's sequence."
    )
    time = click.option("--time", metavar="COLUMN", help="The column that has each row's step.")
    return sequence(time(action))


def look_options(action: Action) -> Action:
    """Add the options that every picture takes, under the names of `pgm.draw`'s keywords.

    Parameters
    ----------
    action : callable
        A command's function.

    Returns
    -------
    callable
        The same function.

    Examples
    --------
    >>> [option.name for option in click.command("c")(look_options(lambda **look: None)).params]
    ['title', 'slide', 'theme', 'transparent']
    """
    for option in (
        click.option("--transparent", is_flag=True, help="Leave the background clear."),
        click.option("--theme", type=click.Choice(list(THEMES)), default="light"),
        click.option("--slide", is_flag=True, help="Make a 16:9 page."),
        click.option("--title", metavar="TEXT", help="A heading."),
    ):
        action = option(action)
    return action


def chart_options(action: Action) -> Action:
    """Add `--plot`, `--title` and `--theme`, for a command that can draw with `plot`.

    Parameters
    ----------
    action : callable
        A command's function.

    Returns
    -------
    callable
        The same function.

    Examples
    --------
    >>> [option.name for option in click.command("c")(chart_options(lambda **chart: None)).params]
    ['plot', 'title', 'theme']
    """
    file = click.Path(dir_okay=False, path_type=Path)
    for option in (
        click.option("--theme", type=click.Choice(list(THEMES)), default="light"),
        click.option("--title", metavar="TEXT", help="A heading for the plot."),
        click.option("--plot", metavar="FILE", type=file, help="Plot it: .svg, .png or .pdf."),
    ):
        action = option(action)
    return action


class _Methods(click.Choice):  # type: ignore[type-arg]
    """One of the choices, or several with commas between them."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        names = [click.Choice.convert(self, name.strip(), param, ctx) for name in value.split(",")]
        if len(names) > 1 and "exact" in names:
            self.fail("exact goes alone. A --plot of estimates shows the exact value.", param, ctx)
        return ",".join(dict.fromkeys(names))


def estimate_options(action: Action) -> Action:
    """Add `--method`, which asks for an estimate, and the options of each method.

    Those are `--samples` and `--seed`, and for bp `--iterations`, `--damping` and `--flooding`.

    Parameters
    ----------
    action : callable
        A command's function. It gets the options together as `sampler`: the keywords for
        `Model.estimate`, or an empty dictionary if the exact answer is wanted. Several methods
        come with commas between them.

    Returns
    -------
    callable
        The function that the command is to be made from.

    Examples
    --------
    >>> @click.command()
    ... @estimate_options
    ... def how(sampler):
    ...     print(sampler)
    >>> how(["--method", "gibbs", "--seed", "1"], standalone_mode=False)
    {'method': 'gibbs', 'samples': 10000, 'seed': 1}
    """

    @click.option(
        "--method",
        type=_Methods(["exact", "rejection", "likelihood", "gibbs", "bp"]),
        default="exact",
        help="Estimate by sampling or by belief propagation; or by several, as in gibbs,bp.",
    )
    @click.option(
        "--samples",
        metavar="N",
        type=click.IntRange(1),
        help=f"For --method.  [default: {SAMPLES}]",
    )
    @seed_option
    @click.option(
        "--iterations", metavar="N", type=click.IntRange(1), help="For bp.  [default: 1000]"
    )
    @click.option(
        "--damping",
        metavar="SHARE",
        type=click.FloatRange(0, 1, max_open=True),
        help="For bp: what a message keeps of its old value.",
    )
    @click.option("--flooding", is_flag=True, help="For bp: send all messages at once.")
    @functools.wraps(action)
    def with_sampler(method: str, samples: int | None, seed: int | None, **rest: Any) -> Any:
        for_bp = {name: rest.pop(name) for name in ("iterations", "damping", "flooding")}
        for_bp = {name: v for name, v in for_bp.items() if v is not None and v is not False}
        if for_bp and "bp" not in method.split(","):
            raise click.UsageError(f"--{next(iter(for_bp))} needs --method bp.")
        if samples is not None and method in ("exact", "bp"):
            raise click.UsageError("--samples needs --method rejection, likelihood or gibbs.")
        if method == "exact":
            return action(sampler={}, **rest)
        # The REPL's setting `exact` gives way to a method, but a typed --exact contradicts it.
        source = click.get_current_context().get_parameter_source("exact")
        if source is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--method {method} gives an estimate, which cannot be --exact.")
        sampler = {"method": method, "samples": samples or SAMPLES, "seed": seed, **for_bp}
        return action(sampler=sampler, **rest)

    return with_sampler


def script_options(action: Action) -> Action:
    """Add SCRIPT, `--echo` and `--let`, which `run` takes in the shell and in the REPL."""
    echo = click.option("--echo", is_flag=True, help="Print each line before its answer.")
    return click.argument("script")(echo(let_option(action)))
