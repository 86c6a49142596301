"""`draw --watch`. Each of its pauses is the test's turn to act, so that no test waits."""

import os
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from running import cli

from pgm.shell.commands.inputs import watching
from pgm.shell.repl.loop import Repl

MODEL, PICTURE = Path("m.bn"), Path("m.dot")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.write_text("P(First) = 0.5")


@pytest.fixture
def meanwhile(monkeypatch):
    """Run a generator up to its next `yield` at each pause, and press Ctrl-C when it ends."""

    def install(steps):
        def sleep(seconds):
            if next(steps, "ended") == "ended":
                raise KeyboardInterrupt

        monkeypatch.setattr(watching, "time", SimpleNamespace(sleep=sleep, strftime=time.strftime))

    return install


def looks(count=2):
    yield from [None] * count


def drawn():
    return PICTURE.read_text("utf-8")


def watch(*options):
    return cli("draw", MODEL, "-o", PICTURE, "--watch", *options, status=130).stderr


@pytest.mark.slow
def test_every_way_of_saving_draws_once_and_gives_no_error(meanwhile):
    def editor():
        assert "First" in drawn()
        yield from looks(20)
        Path("draft").write_text("P(Other) = 0.5")  # It has the same size and the same time.
        os.utime("draft", ns=(MODEL.stat().st_atime_ns, MODEL.stat().st_mtime_ns))
        MODEL.rename("m.bn~")
        yield from looks(4)
        Path("draft").rename(MODEL)
        yield from looks()
        assert "Other" in drawn()
        with MODEL.open("w", buffering=1) as file:
            yield from looks(4)
            file.write("P(Third) =\n")
            yield
            file.write("0.5\n")
        yield from looks()
        assert "Third" in drawn()

    meanwhile(editor())
    said = watch()
    assert (said.count("Wrote m.dot"), "error" in said) == (3, False)
    assert {path.name for path in Path().iterdir()} == {"m.bn", "m.bn~", "m.dot"}


@pytest.mark.slow
def test_the_last_good_picture_and_the_options_last_through_errors(meanwhile):
    def editor():
        assert not PICTURE.exists()
        MODEL.write_text("let p = 0.5  P(A) = p")
        yield from looks()
        good = drawn()
        MODEL.write_text("let p = 0.5  P(A) = 1 + p")
        yield from looks()
        MODEL.unlink()
        yield from looks(30)
        assert drawn() == good
        MODEL.write_text("let p = 0.5  P(Back) = p")
        yield from looks()

    MODEL.write_text("P(A) =")
    meanwhile(editor())
    said = watch("--let", "p=0.375", "--cpts", "--title", "Heading")
    assert (said.count("error: "), said.count("Left m.dot as it was")) == (3, 3)
    assert all(text in drawn() for text in ("Back", "0.375", "Heading"))


@pytest.mark.slow
def test_at_the_prompt_what_was_typed_stays_on_top_of_the_file(meanwhile):
    def editor():
        MODEL.write_text("P(Saved) = 0.5")
        yield from looks()

    repl = Repl()
    repl.is_at_prompt = True
    meanwhile(editor())
    with pytest.raises(KeyboardInterrupt):
        repl.feed(["load m.bn", "P(Typed) = 0.5", "draw -o m.dot --watch"])
    assert ["Saved" in drawn(), "Typed" in drawn(), "First" in drawn()] == [True, True, False]


@pytest.mark.slow
def test_a_script_draws_once_and_goes_on(meanwhile, capsys):
    Path("lines.pgm").write_text("load m.bn\ndraw -o m.dot --watch\nexpect P(First=T) == 1/2")
    repl = Repl()
    repl.is_at_prompt = True
    meanwhile(looks(0))
    assert repl.feed(["run lines.pgm"])
    assert "done once" in capsys.readouterr().err
    assert "First" in drawn()
    assert repl.is_at_prompt


@pytest.mark.parametrize(
    ("subject", "message"),
    [
        ("rusty_robot", "pgm examples rusty_robot > rusty_robot.bn"),
        ("a or b", "a formula has none"),
        ("-", "standard input"),
        ("/dev/stdin", "standard input"),
        ("n.bn", "Did you mean m.bn?"),
    ],
)
def test_only_a_file_can_be_watched(subject, message):
    assert message in cli("draw", subject, "-o", PICTURE, "--watch", status=1).stderr


def test_the_picture_needs_a_name():
    assert "Missing option '-o'" in cli("draw", MODEL, "--watch", status=2).stderr


@pytest.mark.parametrize("line", ["load rusty_robot", "P(A) = 0.5"])
def test_the_model_at_the_prompt_needs_a_file(line, capsys):
    repl = Repl()
    repl.is_at_prompt = True
    assert not repl.feed([line, "draw -o m.dot --watch"])
    assert "save my_model.bn" in capsys.readouterr().err
