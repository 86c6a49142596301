"""The commands are listed by their jobs, and found by their options."""

import re

import pytest
from running import cli

from pgm import plugins
from pgm.shell.cli import program
from pgm.shell.commands.define import COMMANDS
from pgm.shell.commands.groups import GROUPS, OTHERS, is_ours
from pgm.shell.commands.registry import all_commands
from pgm.shell.repl.loop import Repl


def in_the_shell():
    return cli("--help").stdout


def in_the_repl():
    return cli("repl", input="help").stdout


def groups_in(text):
    sections = re.findall(r"^(\w.*):\n((?:  .*\n)+)", text, re.MULTILINE)
    return {job: re.findall(r"^  ([a-z]+)  ", lines, re.MULTILINE) for job, lines in sections}


def test_each_of_our_commands_has_one_group():
    commands = [*Repl().commands.values(), *program.commands.values()]
    listed = [name for names in GROUPS.values() for name in names]
    assert {command.name for command in commands if is_ours(command)} - set(listed) == set()
    assert len(listed) == len(set(listed))


@pytest.mark.parametrize("shown", [in_the_shell, in_the_repl])
def test_every_command_is_listed_with_its_whole_summary(shown, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = shown()
    groups = groups_in(text)
    assert {"learn", "biasvar", "crossval"} <= set(groups["Learn from data"])
    assert all_commands().keys() <= {name for names in groups.values() for name in names}
    listing = text[text.index(next(iter(GROUPS))) :]
    assert "...\n" not in listing
    assert max(map(len, listing.splitlines())) <= 80


@pytest.mark.parametrize("shown", [in_the_shell, in_the_repl])
def test_a_plug_in_has_its_own_heading_even_with_a_name_of_ours(shown):
    summary = "Do something that takes far more words to describe than one line has the room for."

    def action():
        return "mine"

    action.__doc__, action.__module__ = summary, "somebody"
    all_commands()
    before = dict(COMMANDS)
    try:
        plugins.command("roots")(action)
        plugins.command("mark")(action)
        text = shown()
        assert cli("mark").stdout == "mine\n"
    finally:
        COMMANDS.clear()
        COMMANDS.update(before)
    groups = groups_in(text)
    assert {"mark", "roots"} <= set(groups[OTHERS])
    assert "mark" not in groups["Teach and mark"]
    assert summary in " ".join(text.split())


@pytest.mark.parametrize(
    ("word", "uses"),
    [
        ("bp", ["ask --method bp", "marginals --method bp"]),
        ("messages", ["explain --messages"]),
        ("--watch", ["draw --watch"]),
        ("junction", ["draw --graph junction"]),
    ],
)
def test_help_finds_commands_by_their_options_and_choices(word, uses):
    text = cli("repl", input=f"help {word}").stdout
    assert all(f"\n  {use}  " in text for use in uses)


def test_help_mends_a_misspelt_choice():
    assert "Try help gibbs." in cli("repl", input="help gibs", status=1).stderr
