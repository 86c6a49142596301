"""What a fresh process imports and changes, which no test within this process can see."""

import os
import subprocess
import sys
import zipfile

import pytest
from recording import VERSION_1

import pgm
from pgm.api import public
from pgm.api.pickling import former_modules, old_pickles


def printed(code, *arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.check_output(command, env=inherited | environment, encoding="utf-8")


def after_the_program(expression, *arguments, **environment):
    """Run the program, and return the value that the expression has at its exit, as text."""
    code = f"""
import atexit, gc, os, sys
from pgm.shell.cli import main
atexit.register(lambda: print({expression}))
main()
"""
    return printed(code, *arguments, **environment).splitlines()[-1]


def test_the_names_that_wait_to_be_imported_are_all_listed():
    assert pgm.__all__ == public.__all__
    assert old_pickles.former_modules().keys() == former_modules.NAMES


def test_public_names_are_listed_at_once_and_imported_when_used():
    code = """
import sys, pgm, pgm.shell.cli
assert set(pgm.__all__) <= set(dir(pgm)) and not hasattr(pgm, "lode")
assert "numpy" not in sys.modules
from pgm import *
print(load("rusty_robot").probability("Rains", exact=True))
"""
    assert printed(code) == "7/10\n"


def test_the_library_leaves_the_process_as_it_was():
    code = """
import gc, os
def settings():
    return gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), dict(os.environ)
before = settings()
import pgm.plugins, pgm.shell.cli
pgm.load("rusty_robot").marginals()
print(settings() == before)
"""
    assert printed(code) == "True\n"


@pytest.mark.parametrize("setting", [{}, {"OPENBLAS_THREAD_TIMEOUT": "20"}])
def test_a_command_runs_with_the_collector_and_the_users_environment(setting):
    state = "gc.isenabled(), {k: v for k, v in os.environ.items() if 'OPENBLAS' in k}"
    assert after_the_program(state, "examples", **setting) == f"True {setting}"


def test_a_question_imports_neither_other_commands_nor_what_they_need():
    imported = after_the_program("*sys.modules", "ask", "rusty_robot", "P(Rains | Wet=F)").split()
    assert "pgm.shell.commands.questions" in imported
    unwanted = (
        "gzip", "json", "importlib.metadata", "pgm.api.data", "pgm.api.pickling.old_pickles",
        "pgm.explanations", "pgm.learning", "pgm.plugins", "pgm.shell.commands.reasoning",
        "pgm.results.counts", "pgm.results.verdicts", "pgm_solvers.execution.specialise",
        "pgm.language.distributions", "pgm.results.quantities",
        "pgm.language.reading.mends",
    )  # fmt: skip
    assert [name for name in imported if name.startswith(unwanted)] == []


PICKLE_AGAIN = """
import pickle, pickletools, sys, zipfile
data = pickle.dumps(pickle.loads(zipfile.ZipFile(sys.argv[1]).read(sys.argv[2])), 0)
names = {name for code, name, _ in pickletools.genops(data) if code.name == "GLOBAL"}
print(*(name for name in names if name.startswith("pgm") and ".plugins." not in name))
"""
ARCHIVES = [VERSION_1 / "pickles_of_protocol_5.zip", VERSION_1.parent / "tagged_pickles.zip"]


@pytest.mark.slow
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.stem)
def test_a_pickle_opens_and_is_written_by_tag_where_nothing_was_imported(archive):
    with zipfile.ZipFile(archive) as file:
        # Some hold tables of pandas 3, which no earlier pandas can open.
        names = [name for name in file.namelist() if b"pandas" not in file.read(name)]
    for name in names:
        assert printed(PICKLE_AGAIN, archive, name).strip() in ("pgm _restore", ""), name


def test_the_program_writes_models_by_tag():
    load = "sys.modules['pgm.api.functions'].load"
    pickled = f"__import__('pickle').dumps({load}('rusty_robot').marginals(), 0)"
    assert after_the_program(f"{pickled}.count(b'cpgm')", "marginals", "rusty_robot") == "1"
