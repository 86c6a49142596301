"""Read a page of the manual, and follow it as a reader would, by the rules in test_manual.py."""

import doctest
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from click.testing import CliRunner
from markdown_it import MarkdownIt
from running import cli

import pgm
from pgm.shell.cli import program
from pgm.shell.output import plain_warnings
from pgm.shell.repl.loop import Repl

MARKDOWN = MarkdownIt("commonmark").enable("table")
FILE_NAME = r"[\w/-]+\.\w+"
PROMPT = re.compile(r"^(?:\[(.*)\] )?(\w+)> (.*(?:\n *\.\.\..*)*)\n", re.MULTILINE)
DOLLAR = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)


class Block(NamedTuple):
    line: int
    fence: str
    text: str

    @property
    def kind(self):
        return self.fence.partition(" ")[0]

    @property
    def file(self):
        """The name of the file that the block shows, or None."""
        in_fence = re.fullmatch(rf"\w+ ({FILE_NAME})", self.fence)
        in_comment = self.kind != "sh" and re.match(rf"# ({FILE_NAME})\n", self.text)
        named = in_fence or in_comment
        return named[1] if named else None


def tokens(page):
    return MARKDOWN.parse(page.read_text("utf-8"))


def blocks(page):
    return [
        Block(token.map[0] + 1, token.info.strip(), token.content)
        for token in tokens(page)
        if token.type in ("fence", "code_block")
    ]


def links(page):
    """Where the page's links and pictures point."""
    return [
        child.attrs["href" if child.type == "link_open" else "src"]
        for token in tokens(page)
        for child in token.children or ()
        if child.type in ("link_open", "image")
    ]


def anchors(page):
    """The anchors that GitHub gives to the page's headings."""
    found, seen = set(), Counter()
    for opening, heading in pairwise(tokens(page)):
        if opening.type == "heading_open":
            words = "".join(child.content for child in heading.children)
            anchor = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            found.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
            seen[anchor] += 1
    return found


def assert_prints(expected, found, *, went_well=True):
    wanted = expected.replace("…", "...")
    assert doctest.OutputChecker().check_output(wanted, found, doctest.ELLIPSIS), found
    assert went_well or expected.strip("…\n"), f"The page hides this failure: {found}"


def expanded(word):
    """What the shell makes of a word such as `$PGM_CORPUS/alarm.bif` or `class/*.bn`."""
    if word.startswith("$PGM_CORPUS"):
        return [os.path.expandvars(word)]
    if re.fullmatch(r"[\w/-]*\*[\w-]*\.\w+", word):
        return sorted(map(str, Path().glob(word))) or [word]
    return [word]


def run_line(line):
    """Carry out a line of the shell. Return what a terminal shows, and whether it went well."""
    words = shlex.split(line.replace("\\\n", ""), comments=True)
    words = [part for word in words for part in expanded(word)]
    target, messages, went_well = None, "", True
    if words[-2:-1] == [">"]:
        *words, _, target = words
    match words:
        case []:
            output = ""
        case ["pgm", *arguments]:
            result = CliRunner().invoke(program, arguments, catch_exceptions=False, prog_name="pgm")
            output = result.stdout if target else result.output
            messages, went_well = result.stderr, result.exit_code == 0
        case ["echo", text]:
            output = text + "\n"
        case ["printf", text]:
            output = text.replace("\\n", "\n")
        case ["cat", name]:
            output = Path(name).read_text("utf-8")
        case ["head", "-n", count, name]:
            output = "".join(Path(name).read_text("utf-8").splitlines(True)[: int(count)])
        case _:
            raise AssertionError(f"The tests cannot run this line: {line}")
    if target:
        Path(target).write_text(output, "utf-8")
    return messages if target else output, went_well


class Reader:
    """Someone who types a page's blocks in order, in the current folder."""

    def __init__(self, capsys):
        self.capsys = capsys
        self.repl = Repl()

    def follow(self, block, later_blocks):
        if block.file:
            self.save(block, is_used=any(self.uses(later, block.file) for later in later_blocks))
        elif block.kind == "bn":
            pgm.parse(block.text)
        elif block.kind == "pgm":
            assert self.feed(block.text), "".join(self.capsys.readouterr())
        elif block.kind == "repl":
            self.type_at_the_prompt(block.text)
        elif block.kind == "console":
            self.type_in_the_shell(block.text)
        elif block.kind == "sh":
            self.run_quietly(block.text)

    @staticmethod
    def uses(block, file):
        return block.kind in ("console", "repl", "sh") and file in block.text

    def save(self, block, is_used):
        path = Path(block.file)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(block.text, "utf-8")
        if is_used or path.parent != Path():
            return
        if path.suffix == ".py":
            subprocess.run([sys.executable, path], check=True)
        else:
            cli("run" if path.suffix == ".pgm" else "check", path)

    def feed(self, text):
        self.capsys.readouterr()
        with plain_warnings():
            return self.repl.feed(text.split("\n"))

    def type_at_the_prompt(self, text):
        before, *parts = PROMPT.split(text)
        assert not before, "The block must begin with a prompt."
        if text.startswith("pgm> ") and self.repl.workspace.name != "pgm":
            self.repl = Repl()
        for evidence, name, entry, expected in zip(*[iter(parts)] * 4, strict=True):
            assert (self.repl.in_view, self.repl.workspace.name) == (evidence or "", name)
            went_well = self.feed(re.sub(r"\n *\.\.\.", "\n", entry))
            assert_prints(expected, "".join(self.capsys.readouterr()), went_well=went_well)

    def type_in_the_shell(self, text):
        before, *parts = DOLLAR.split(text)
        assert not before, "The block must begin with a $."
        for line, expected in zip(parts[::2], parts[1::2], strict=True):
            shown, went_well = run_line(line)
            assert_prints(expected, shown, went_well=went_well)

    def run_quietly(self, text):
        for line in text.replace("\\\n", "").splitlines():
            if "$PGM_CORPUS" not in line or "PGM_CORPUS" in os.environ:
                shown, went_well = run_line(line)
                assert went_well, shown
