"""No command loses a file. Each rule is tried once on every command that writes."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import click
import pytest
from running import cli

import pgm
from pgm import plugins
from pgm.shell.commands.registry import all_commands
from pgm.shell.repl.loop import Repl

MODEL = "# An expert's numbers.\nP(A) = 0.5  P(B | A) = T: 0.9  F: 0.2\n"
CHOICE = "decision D  utility U(D) = [1, 2]\n"
DATA = "A,B,Umbrella\nT,T,T\nT,F,T\nF,T,F\nF,F,T\nT,T,F\n"

# For each command, the words before the file's name, and an extension that suits it.
WRITERS = {
    "learn": ("learn m.bn d.csv -o", ".bn"),
    "discover": ("discover d.csv --prior 1 -o", ".bn"),
    "convert": ("convert m.bn", ".bif"),
    "sample": ("sample m.bn -o", ".csv"),
    "predict": ("predict m.bn d.csv --target B -o", ".csv"),
    "biasvar": ("biasvar m.bn d.csv --replicates 20 -o", ".csv"),
    "explain": ("explain m.bn P(B) -o", ".md"),
    "track": ("track umbrella_world d.csv -o", ".csv"),
    "mark": ("mark scripts/k.pgm m.bn --jobs 1 -o", ".csv"),
    "draw": ("draw m.bn -o", ".dot"),
    "biasvar --plot": ("biasvar m.bn d.csv --replicates 20 --plot", ".svg"),
    "adjust": ("adjust m.bn A B --plot", ".dot"),
    "identify": ("identify m.bn P(B|do(A)) --plot", ".dot"),
    "sensitivity": ("sensitivity m.bn P(B) -o", ".csv"),
    "sensitivity --plot": ("sensitivity m.bn P(B) --plot", ".svg"),
    "decide --plot": ("decide m.bn --plot", ".dot"),
    "ask --plot": ("ask m.bn P(B) --method likelihood --samples 100 --plot", ".svg"),
    "voi --plot": ("voi m.bn --target A --plot", ".svg"),
    "why --plot": ("why m.bn P(A|B) --plot", ".svg"),
    "compare --plot": ("compare m.bn m.bn --plot", ".dot"),
}
SLOW = ("draw", "mark", "adjust", "identify", *(name for name in WRITERS if "--plot" in name))
each_writer = pytest.mark.parametrize(
    ("words", "suffix"),
    [
        pytest.param(words.split(), suffix, id=name, marks=[pytest.mark.slow] * (name in SLOW))
        for name, (words, suffix) in WRITERS.items()
    ],
)
posix = pytest.mark.skipif(os.name != "posix", reason="needs links and /dev")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    Path("m.bn").write_text(CHOICE if "decide" in request.node.name else MODEL)
    Path("d.csv").write_text(DATA)
    Path("scripts").mkdir()
    Path("scripts", "k.pgm").write_text("expect P(A=T) == 1/2\n")


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def refused(*words):
    """Return the message of a command that fails, and leaves every file as it was."""
    before, message = files(), cli(*words, status=1).stderr
    assert files() == before
    return message


def test_every_command_that_writes_is_tried():
    def writes(command):
        return any(isinstance(option.type, click.Path) for option in command.params)

    found = {name for name, command in all_commands().items() if writes(command)}
    assert found == {name.split()[0] for name in WRITERS}


@each_writer
def test_an_ordinary_file_is_replaced_and_no_draft_is_left(words, suffix):
    (output := Path(f"out{suffix}")).write_text("old")
    cli(*words, output)
    assert output.read_text("utf-8") != "old"
    assert set(files()) == {"m.bn", "d.csv", output.name}


@each_writer
def test_a_read_only_file_is_kept(words, suffix):
    (output := Path(f"out{suffix}")).write_text("old")
    output.chmod(0o444)
    assert "read-only" in refused(*words, output)


@posix
@each_writer
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_kept_under_any_name(words, suffix, link):
    link("d.csv" if "d.csv" in words else "m.bn", f"out{suffix}")
    assert "is an input" in refused(*words, f"out{suffix}")


@posix
@each_writer
def test_a_backup_is_kept(words, suffix):
    Path("m.bn.bak").write_text("old")
    os.symlink("m.bn.bak", f"out{suffix}")
    assert "is a backup" in refused(*words, f"out{suffix}")


@each_writer
def test_a_missing_folder_is_named(words, suffix):
    assert "there is no folder absent" in refused(*words, f"absent/out{suffix}")


@pytest.mark.parametrize("command", ["sample", "predict", "biasvar", "mark"])
@pytest.mark.parametrize("name", ["m.bn", "draws.bn", "x.BIF.gz", "x.png", "x.xlsx", "x.pgm"])
def test_csv_is_not_written_under_the_name_of_another_kind(command, name):
    assert "End the name in .csv" in refused(*WRITERS[command][0].split(), name)


def test_data_are_not_replaced_by_posteriors():
    assert "is an input" in refused(*WRITERS["predict"][0].split(), "./d.csv")


def test_data_with_the_name_of_a_model_are_not_replaced():
    Path("draws.bn").write_text(DATA)
    assert "is an input" in refused("learn", "m.bn", "draws.bn", "-o", "draws.bn")


@pytest.mark.parametrize("command", ["learn", "convert"])
def test_a_model_may_replace_itself_and_every_backup_stays(command):
    words = [*WRITERS[command][0].split(), "m.bn"]
    assert "m.bn.bak" in cli(*words).stderr
    Path("m.bn").write_text(edited := f"{Path('m.bn').read_text()}# later\n")
    assert "m.bn.2.bak" in cli(*words).stderr
    assert (Path("m.bn.bak").read_text(), Path("m.bn.2.bak").read_text()) == (MODEL, edited)
    assert pgm.load("m.bn").probability("A") == (0.6 if command == "learn" else 0.5)


def test_two_runs_of_the_repl_keep_the_first_backup():
    for p in (0.6, 0.7):
        cli("repl", input=f"load m.bn\nP(A) = {p}\nsave\n")
    assert Path("m.bn.bak").read_text() == MODEL
    assert pgm.load("m.bn").probability("A") == 0.7


@pytest.mark.filterwarnings("ignore:m.bn still cannot be read")
@pytest.mark.parametrize("edit", ["# mine\n", "P(unfinished\n"])
@pytest.mark.parametrize("line", ["save", "save m.bn", "convert m.bn", "learn d.csv -o m.bn"])
def test_the_repl_keeps_what_an_editor_wrote(edit, line):
    repl = Repl()
    repl.feed(["load m.bn", "P(A) = 0.6", "save"])
    Path("m.bn").write_text(edited := Path("m.bn").read_text() + edit)
    assert repl.feed(["P(A) = 0.7", line])
    assert {MODEL.encode(), edited.encode()} <= {t.replace(b"\r", b"") for t in files().values()}


def test_the_repl_does_not_back_up_its_own_saves():
    cli("repl", input="load m.bn\nP(A) = 0.6\nsave\nP(A) = 0.7\nsave\n")
    assert set(files()) == {"m.bn", "m.bn.bak", "d.csv"}


def test_the_repl_keeps_a_file_that_it_never_loaded():
    cli("repl", input="P(Z) = 0.5\nsave m.bn\n")
    assert Path("m.bn.bak").read_text() == MODEL


@posix
def test_the_repl_guards_its_model_and_its_script():
    os.symlink("m.bn", "out.csv")
    Path("lines.txt").write_text("load m.bn\nsample -o lines.txt\n")
    assert "is an input" in refused("run", "lines.txt")
    assert "is an input" in cli("repl", input="load m.bn\nsample -o out.csv\n", status=1).stderr


def test_a_later_line_may_replace_what_an_earlier_one_read():
    cli("repl", input="load m.bn\nscore d.csv\nsample -n 7 -o d.csv\n")
    assert Path("d.csv").read_text().count("\n") == 8


def test_python_keeps_a_read_only_file(robot):
    Path("m.bn").chmod(0o444)
    with pytest.raises(pgm.Error, match="read-only"):
        pgm.save(robot, "m.bn")
    with pytest.raises(pgm.Error, match="read-only"):
        plugins.write_whole(Path("m.bn"), ["text"])
    assert Path("m.bn").read_text() == MODEL


@pytest.mark.slow
def test_a_build_is_written_whole_or_not_at_all(robot):
    Path("step-2.dot").touch(0o444)
    with pytest.raises(pgm.Error, match="read-only"):
        pgm.draw(pgm.explain(robot, "P(Wet=T)")).save("step.dot")
    assert set(files()) == {"m.bn", "d.csv", "step-2.dot"}


def test_two_threads_each_write_a_whole_file():
    halfway = Barrier(2)

    def chunks(letter):
        yield letter * 100_000
        halfway.wait(10)
        yield letter * ord(letter)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda letter: plugins.write_whole(Path("m.bn"), chunks(letter)), "ab"))
    assert Path("m.bn").read_text() in ("a" * 100_097, "b" * 100_098)
    assert set(files()) == {"m.bn", "d.csv"}


def test_a_dash_is_standard_output():
    assert cli("sample", "m.bn", "-n", 0, "-o", "-").stdout == "A,B\n"
    assert set(files()) == {"m.bn", "d.csv"}


@posix
@pytest.mark.slow
@pytest.mark.parametrize("tail", ["/dev/stdout >>", "/dev/stderr 2>>", "/dev/fd/5 5>>"])
def test_a_log_behind_a_descriptor_is_appended_to(tail):
    Path("log").write_text("earlier\n")
    subprocess.run(
        f"'{sys.executable}' -m pgm sample m.bn -n 0 -o {tail} log", shell=True, check=True
    )
    assert Path("log").read_text() == "earlier\nA,B\n"


@posix
@pytest.mark.slow
@pytest.mark.parametrize("line", ["predict m.bn - --target B -o d.csv < d.csv", "< lines.txt"])
def test_the_file_behind_standard_input_is_kept(line):
    Path("lines.txt").write_text("load m.bn\nsample -o lines.txt\n")
    before = files()
    done = subprocess.run(f"'{sys.executable}' -m pgm {line}", shell=True, capture_output=True)
    assert (b"is an input" in done.stderr, files()) == (True, before)


@posix
@pytest.mark.slow
def test_a_model_in_a_stream_is_in_the_language():
    line = f"'{sys.executable}' -m pgm convert /dev/stdin /dev/stdout < m.bn"
    pgm.save(pgm.load("m.bn"), "saved.bn")
    assert subprocess.check_output(line, shell=True, text=True) == Path("saved.bn").read_text()
