"""What a plug-in needs beside the `pgm` namespace. The names in `__all__` are public.

The built-in commands are written with these names and those of `pgm`, and with no others.
"""

from pgm.api import reports
from pgm.api.causes import EffectStudy
from pgm.api.discovery import Discoverer
from pgm.drawing.output import FORMATS as PICTURE_FORMATS
from pgm.drawing.plots import plot
from pgm.language.queries import Evidence
from pgm.results.display import FileText, Report, Result, columns
from pgm.shell.commands.define import command
from pgm.shell.commands.host import adopt
from pgm.shell.commands.inputs.arguments import (
    Subject,
    model_argument,
    model_or_flag,
    model_pair,
    names_in,
    subject_argument,
)
from pgm.shell.commands.inputs.options import (
    bins_option,
    chart_options,
    counts_option,
    estimate_options,
    exact_option,
    given_option,
    hidden_option,
    let_option,
    look_options,
    memory_option,
    output_option,
    parallel_options,
    plot_option,
    seed_option,
    sequence_options,
    timeout_option,
)
from pgm.shell.commands.inputs.search_options import discovery_options
from pgm.shell.commands.inputs.watching import watch_option
from pgm.shell.output import complain, emit, note
from pgm.storage.reading import matching_files
from pgm.storage.writing import write_whole
from pgm.text.errors import choose, plural, printable
from pgm.text.spreadsheets import to_csv
from pgm_solvers.runtime.jobs import run_jobs

__all__ = [
    "PICTURE_FORMATS",
    "Discoverer",
    "EffectStudy",
    "Evidence",
    "FileText",
    "Report",
    "Result",
    "Subject",
    "adopt",
    "bins_option",
    "chart_options",
    "choose",
    "columns",
    "command",
    "complain",
    "counts_option",
    "discovery_options",
    "emit",
    "estimate_options",
    "exact_option",
    "given_option",
    "hidden_option",
    "let_option",
    "look_options",
    "matching_files",
    "memory_option",
    "model_argument",
    "model_or_flag",
    "model_pair",
    "names_in",
    "note",
    "output_option",
    "parallel_options",
    "plot",
    "plot_option",
    "plural",
    "printable",
    "reports",
    "run_jobs",
    "seed_option",
    "sequence_options",
    "subject_argument",
    "timeout_option",
    "to_csv",
    "watch_option",
    "write_whole",
]
