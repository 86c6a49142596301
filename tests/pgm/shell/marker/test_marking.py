"""`pgm mark` with its child processes: a whole class, and the limits."""

import csv
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from running import cli, cli_json

import pgm

pytestmark = pytest.mark.slow
posix = pytest.mark.skipif(os.name != "posix", reason="needs pipes, signals and odd names")

KEY = "expect P(Rains=T) == 1/5\nexpect P(Wet=T) == 13/50\nexpect Rains ⊥ Coin == structural\n"
GOOD = "P(Rains) = 0.2  P(Coin) = 0.5  P(Wet | Rains) = T: 0.9  F: 0.1\n"
LONG_LOOP = GOOD + "for i in 1..900000 { P(X[i]) = 0.5 }\n"
# The first check needs none of this grid, and the second takes minutes in fractions.
SLOW = """
P(Rains) = 0.2  P(Coin) = 0.5  P(Wet | X[19,19]) = T: 0.9  F: 0.1
for i in 1..19 { P(X[i,0]) = 0.3  P(X[0,i]) = 0.6 }
for i in 1..19 { for j in 1..19 {
  P(X[i,j] | X[i-1,j], X[i,j-1]) = TT: 0.91  TF: 0.53  FT: 0.37  FF: 0.11
} }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("key.pgm").write_text(KEY, "utf-8")
    Path("good.bn").write_text(GOOD)
    before = set(psutil.Process().children())
    yield
    assert set(psutil.Process().children()) <= before


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def test_in_a_class_of_200_each_bad_file_fails_alone():
    bad = {
        "empty": (b"", 0, "the file is empty."),
        "broken": (b"P(Rains) = 0.2\nP(Wet |", 0, "line 2: expected"),
        "binary": (bytes(range(256)), 0, "is not UTF-8 text"),
        "script": (b"load rusty_robot\nsave stolen.bn", 0, "line 1: expected"),
        "huge": (b"P(A) = 0.5\n" * 3_000_000, 0, "while the file was being read."),
        "loop": (LONG_LOOP.encode(), 0, "time limit of 2 s passed while the file was being read."),
        "slow": (SLOW.encode(), 1, "the time limit of 2 s passed at line 2 of the script."),
        "renamed": (GOOD.replace("Wet", "Damp").encode(), 2, ""),
        "wrong": (GOOD.replace("0.9", "0.8").encode(), 2, ""),
    }
    files = [(f"{n:03}.bn", GOOD.encode(), 3, "") for n in range(200)]
    for position, (name, case) in enumerate(bad.items()):
        files[20 * position] = (f"{20 * position:03}-{name}.bn", *case)
    for name, contents, _, _ in files:
        Path(name).write_bytes(contents)
    result = cli("mark", "key.pgm", "[0-9]*.bn", "-o", "marks.csv", "--timeout", 2, "--jobs", 2)
    assert result.stdout.startswith("200 files: 191 passed every check, and 7 could not be")
    rows = rows_of("marks.csv")
    assert list(rows) == [name for name, *_ in files]
    for name, contents, passed, reason in files:
        row = rows[name]
        assert (row["passed"], row["total"]) == (str(passed), "3"), row
        assert reason in row["reason"] if reason else not row["reason"], row
        assert Path(name).read_bytes() == contents
    assert not Path("stolen.bn").exists()


def test_the_limit_on_memory_holds_while_a_file_is_read():
    Path("loop.bn").write_text(LONG_LOOP)
    loop, good = pgm.mark("key.pgm", ["loop.bn", "good.bn"], memory="30M", timeout=60, jobs=1).rows
    assert loop.reason == "the memory limit of 30 MB was reached while the file was being read."
    assert good.passed == 3


@posix
def test_only_ordinary_files_are_read_and_any_name_is_written():
    os.mkfifo("pipe.bn")
    os.mkdir("folder.bn")
    os.mkdir("key")
    Path("key", "beside.bn").write_text(GOOD)
    Path("key.pgm").rename("key/key.pgm")
    odd = ["=1+1.bn", "two\nlines.bn", "[a].bn", "Zoë.bn"]
    odd += [os.fsdecode(b"\xff.bn")] if sys.platform == "linux" else []
    for name in odd:
        Path(name).write_text(GOOD)
    absent = ["rusty_robot", "beside.bn", "none*.bn", "-"]
    names = ["pipe.bn", "folder.bn", *absent, *odd, odd[0]]
    marks = pgm.mark("key/key.pgm", names, output="marks.csv", jobs=1)
    assert [row.reason for row in marks.rows] == [
        "this is a pipe or a device, not a file.",
        "this is a folder, not a file.",
        *["there is no such file."] * len(absent),
        *[None] * len(odd),
    ]
    assert list(rows_of("marks.csv"))[6:10] == ["'=1+1.bn", "two\\nlines.bn", "[a].bn", "Zoë.bn"]


def test_nothing_passes_from_one_file_to_the_next():
    lines = "expect P(Rains=T) == 1/5\nlet p = 1\nP(Rains) = p\nobserve Wet\nexpect P(Wet=T) == 1"
    Path("key.pgm").write_text(lines)
    Path("lacking.bn").write_text("P(Rains) = 0.2")
    Path("again.bn").write_text(GOOD)
    marks = pgm.mark(Path("key.pgm"), map(Path, ["good.bn", "lacking.bn", "again.bn"]), jobs=1)
    assert [row.passed for row in marks.rows] == [2, 1, 2]


def test_the_shell_the_repl_and_python_agree():
    [printed] = cli_json("mark", "key.pgm", "good.bn", "absent.bn", "--jobs", 1)
    marks = pgm.mark("key.pgm", ["good.bn", "absent.bn"], jobs=2)
    assert printed == marks.to_json()
    assert printed["files"][0]["checks"] == [True, True, True]
    lines = "load rusty_robot\nobserve Rains\nmark key.pgm g*.bn absent.bn --jobs 1 -o -"
    assert cli("repl", input=lines).stdout == marks.to_csv()


def test_a_check_that_the_solution_fails_is_warned_of():
    Path("key.pgm").write_text("load good.bn\nexpect P(Rians=T) == 0.2")
    with pytest.warns(pgm.InputWarning, match="good.bn, fails check 1: no variable named Rians"):
        pgm.mark("key.pgm", "good.bn", jobs=1)


def test_the_marks_do_not_replace_the_data_that_the_script_reads():
    Path("days.csv").write_text(data := "Rains,Wet,Coin\nT,T,T\n")
    Path("key.pgm").write_text("expect log_likelihood of score days.csv == -2.4")
    with pytest.raises(pgm.Error, match="is an input"):
        pgm.mark("key.pgm", "good.bn", output="days.csv")
    assert Path("days.csv").read_text() == data


@pytest.mark.parametrize(
    ("script", "files", "options", "message"),
    [
        ("good.bn", "good.bn", {}, "Give the script of expect lines first"),
        ("absent.pgm", "good.bn", {}, "no file or bundled script"),
        ("key.pgm", [], {}, "no files to mark"),
        ("key.pgm", [3], {}, "takes the paths of files"),
        ("key.pgm", "good.bn", {"timeout": 0}, "above 0"),
        ("key.pgm", "good.bn", {"memory": "lots"}, "not a size"),
        ("key.pgm", "good.bn", {"jobs": 0}, "at least 1"),
        ("key.pgm", "good.bn", {"output": "marks.txt"}, "End the name in .csv"),
    ],
)
def test_bad_arguments(script, files, options, message):
    with pytest.raises(pgm.Error, match=message):
        pgm.mark(script, files, **options)


def test_a_students_python_file_is_never_imported(monkeypatch):
    Path("psutil.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(Path.cwd())
    assert pgm.mark("key.pgm", "good.bn").rows[0].passed == 3


def wait_for(find):
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture
def at_work():
    """The program, and its child once that is deep in a slow file."""
    Path("loop.bn").write_text(LONG_LOOP)
    words = "mark key.pgm loop.bn good.bn -o marks.csv --timeout 100 --jobs 1"
    with subprocess.Popen(
        [sys.executable, "-m", "pgm", *words.split()],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | {"PGM_TIER": "numba"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as program:
        try:
            [child] = wait_for(psutil.Process(program.pid).children)
            wait_for(lambda: child.cpu_times().user > 0.7)
            yield program, child
        finally:
            program.kill()


@posix
def test_ctrl_c_leaves_no_child_and_no_file(at_work):
    program, child = at_work
    assert child.environ()["PGM_TIER"] == "numpy"
    program.send_signal(signal.SIGINT)
    assert (program.wait(20), program.stderr.read()) == (130, b"")
    assert not child.is_running()
    assert not Path("marks.csv").exists()


@posix
def test_a_child_does_not_outlive_a_parent_that_is_killed(at_work):
    program, child = at_work
    program.kill()
    program.wait()

    def has_ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_for(has_ended)
    assert not Path("marks.csv").exists()


@posix
def test_a_child_that_dies_fails_one_file(at_work):
    program, child = at_work
    child.kill()
    assert program.wait(60) == 0
    loop, good = rows_of("marks.csv").values()
    assert (loop["reason"].startswith("the process crashed"), good["passed"]) == (True, "3")


def test_a_list_of_probabilities_draws_a_warning_and_named_states_do_not():
    checks = "expect P(Rains) == {T: 0.2, F: 0.8}\nexpect P(Rains) == [0.2, 0.8]\n"
    Path("key.pgm").write_text(checks)
    Path("turned.bn").write_text("var Rains in {F, T}  P(Rains) = 0.2")
    with pytest.warns(pgm.InputWarning, match="list at line 2 of the script goes by the order"):
        [row] = pgm.mark("key.pgm", "turned.bn").rows
    assert [fault is None for fault in row.faults] == [True, False]
