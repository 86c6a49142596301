"""What `help` says."""

import re
import sys
from collections import defaultdict
from collections.abc import Mapping

import click

from pgm.language.arithmetic import FUNCTIONS
from pgm.language.distributions import DISTRIBUTIONS
from pgm.shell.commands.groups import write_groups
from pgm.shell.commands.inputs.arguments import ModelArgument, SubjectArgument
from pgm.text.errors import Error, nearest

TOPICS = {
    "language": """\
A statement extends the model, or replaces a part of it. They may come in any order.

  P(Rains) = 0.7                          a Boolean, with states T and F
  var Sky in {clear, "light rain"}        other states; or a range, as in {1..6}
  P(Sky) = [2/3, 1/3]                     in their order; or {clear: 1}, or uniform
  P(Wet | Rains, Sky) =                   a row for each state of the parents
    T, clear: 0.9                           * is any state, and else takes the rest
    else: 0.1                               a blank line ends the table
  P(Late=T | Wet=T) = 0.4                 or one entry at a time; see help tables
  let slip = 1/10                         a parameter; see help numbers
  P(Alarm | Wet) = noisy_or(Wet: 0.9, leak: 0.01)
  define Trouble = Alarm and not Rains    see help formulas
  factor(Rains, Wet) = TT: 10  else: 1    weights; the product is normalised
  constraint Rains or Wet
  arcs Class -> Fare <- Port              a graph to draw, to test, or to learn
  arcs A -- B -- C                        an undirected one
  latent Class                            data never show it; see help causes
  decision Umbrella | Sky                 a choice, and what it knows; see help decisions
  for t in 1..3 { P(X[t]) = 0.5 }         with no end, it goes on for ever; see help time
  style Wet { fill: gold }                how it is drawn; see help looks""",
    "tables": """\
A table may be given whole, or one entry at a time. What is typed again replaces the old.

  P(Grade | Smart, Hard) =                rows may name their parents, in any order
    Smart=T, Hard=F: 0.9 0.08 0.02          a parent that is left out is in any state
    else: [0.5, 0.3, 0.2]                   brackets are optional
  P(Wet | Sky) = [[0.9, 0.1], [0.2, 0.8]]    a matrix: a list for each declared state of Sky
  P(Wet=T | Rains=T) = 0.9                an entry; in a whole table, it changes that row
  P(Wet | not Rains) = 10%                one state of a row may be left to take the remainder
  table Sensor = T: 0.9  F: 0.2           a shared table, which learn fits once
  P(Left | Fire) = Sensor                   and a use of it
  P(Fever | Flu, Cold) = noisy_max(Flu=T: [0.1, 0.3, 0.6], Cold=T: [0.5, 0.4, 0.1])
                                          each cause draws a level, and the highest wins""",
    "numbers": """\
Arithmetic may stand wherever a number does: + - * / ^ % exp log sqrt sigmoid abs min max

  let slip = 1/10                         a parameter; the word let may be left out
  P(Right | Knows) = T: 1 - slip  F: 1/4  give slip again, and this is worked out again
  P(Right) --let slip=0.2                 another value, for one query or command
  P(Buys | Ad) = sigmoid(-2 + 1.5*Ad)     a value may use the parents; true is 1
  var Age in ranges(0, 18, 65, inf)       states that are ranges; Age=42 is the second
  P(Age) = normal(40, 15)                 or lognormal, exponential, beta, uniform(a, b)
  var Heads in {0..10}
  P(Heads) = binomial(10, 1/2)            or poisson, geometric""",
    "looks": """\
These statements say how the model is drawn, and change no answer. A later one overrides.

  layout { Rains Outside ; . Wet }        a grid: rows end with ; and a dot is an empty cell
  style Wet { at: (1.5, 2) }              a column and a row on that grid, counted from 0
  style Wet { label: $W_t$ }              mathematics, or "text", or both; "" for no label
  style Wet { note: "after the storm" }   beside the node
  style Wet { shape: box, fill: gold }    circle, ellipse, box, diamond or dot; or "#RRGGBB"
  style Rains, Outside { observed: true, dashed: true }
  style Rains -> Wet { label: "soaks", dashed: true, bend: left }
  style Z { label: $z_t$ }                every member of the family Z[…]
  for t in 1..3 { style t { label: $T$ } }    the plate of the loops that count with t""",
    "time": """\
A loop with no end makes a dynamic network. Its passes share their tables.

  P(Rain[0]) = 0.5
  for t in 1.. {
    P(Rain[t] | Rain[t-1]) = T: 0.7  F: 0.3
    P(Umbrella[t] | Rain[t]) = T: 0.9  F: 0.2
  }
  var Die in {fair, loaded}               the states of every Die[t]
  P(Rain[30] | Umbrella[1..2] = [T, F])   a question unrolls as far as it needs
  mpe --steps 5                           or as far as it is told
  track days.csv Rain --method filter     a step a row; or smooth, or best
  learn days.csv --hidden Rain --sequence id
  stationary                              the long run
  explain P(Rain[2] | Umbrella[1..2] = [T, T]) --forward""",
    "causes": """\
Read the arcs as causes, and say what nobody sees.

  arcs Gene -> Smokes -> Tar -> Cancer <- Gene
  latent Gene                             data never show it
  arcs Price <-> Demand                   a common cause with no name
  adjust Tar Cancer                       the minimal sets; --check Smokes says why one serves
  identify P(Cancer | do(Smokes))         the formula, or the obstacle to any
  effect rows.csv P(Cancer=T | do(Smokes))    its value on data, or bounds
  falsify rows.csv                        test the independences that the graph implies
  P(Cancer | do(Smokes: [0.5, 0.5]))      set at random; this and the next need tables
  P(Cancer[Smokes=F]=T | Smokes=T)        a counterfactual: had Smokes been F""",
    "decisions": """\
A decision is a variable that is chosen, so as to make the sum of the utilities large.

  var Umbrella in {take, leave}
  decision Umbrella | Forecast            after the bar: what is known; nothing is forgotten
  utility Comfort(Rains, Umbrella) = T, take: 70  F, take: 20  T, leave: 0  F, leave: 100
  decide                                  the best rules, and what each option is worth
  E(Comfort | Umbrella=take)              with a decision set; others follow the best policy
  voi Rains                               what it is worth knowing; or in bits, with --target

These work on any model.

  sensitivity P(Rains=T | Wet=F)          derivatives; --to 1/2 and --vary p=0..1
  why P(Rains=T | Wet=F, Outside=T)       the weight of each finding, and any conflict
  mpe --top 5                             the five best explanations
  compare other.bn                        arcs, tables and the KL divergence""",
    "queries": """\
The bar means "given", and a comma "and". A variable that stands alone ranges over its states.

  P(Rains | Wet=F)                        a distribution
  P(Rains=T | Wet=F)                      a number; add --exact for a fraction
  P(Wet | Rains, Outside)                 a conditional table
  P(Rusty or Wet)                         any formula, on either side
  P(Rusty | do(Wet=T))                    after an intervention; see help causes
  P(Wet | likelihood(Rains: [0.8, 0.2]))  with soft evidence
  P(g1 | i0)                              a state of just one variable needs no Grade=
  P(Wet=T | Rains=T) / P(Wet=T)           arithmetic: + - * / ^ log exp sqrt abs min max
  E(Red + Blue | Red > 3)   Var(Total)    of numeric states; E(X | Y) is a table
  H(Wet | Rains)   I(Rains; Wet)          entropy and mutual information, in bits
  Rains _|_ Outside | Wet                 independent? With the reason; also written with ⊥""",
    "formulas": """\
From the tightest binding to the loosest:

  Wet   Sky = clear   Sky != clear   Sky in {clear, grey}   Die + Other >= 9
  exactly(1, A, B, C)   at_least(2, A, B, C)   at_most(1, A, B, C)
  not   and   xor   or   =>   <=>         or ¬ ∧ ⊕ ∨ → ↔

With no model, each variable is a fair coin: P((x or y) and not z) is 3/8.""",
}

_TOPIC_OF = {
    **dict.fromkeys(["style", "layout"], "looks"),
    **dict.fromkeys(["latent", "inferred", "do", "counterfactual", "counterfactuals"], "causes"),
    **dict.fromkeys(["decision", "utility", "policy", "diagnosis"], "decisions"),
    **dict.fromkeys(["table", "noisy_max"], "tables"),
    **dict.fromkeys(["let", "ranges", *FUNCTIONS, *DISTRIBUTIONS], "numbers"),
    **dict.fromkeys(["P", "E", "Var", "H", "I"], "queries"),
    **dict.fromkeys(
        ["var", "arcs", "define", "constraint", "factor", "for", "noisy_or"], "language"
    ),
}
"""The topic that explains each word of the language."""
_FIRST_TOPICS = ("language", "queries", "formulas")
"""The topics that come before a plug-in's command of the same name. The later ones do not."""

_INTRODUCTION = """\
Type a query, a model statement or a command. Tab completes.

  P(Rains | Wet=F)      a query: see help queries, and help formulas
  P(Rains) = 0.7        a statement: see help language, tables, numbers, time, decisions and looks
  marginals | Wet=F     a command; what follows the bar is evidence. See help COMMAND
"""


def overview(commands: Mapping[str, click.Command]) -> str:
    """Return the introduction, and the commands by their jobs."""
    formatter = click.HelpFormatter()
    write_groups(commands, formatter)
    return f"{_INTRODUCTION}\n{formatter.getvalue().rstrip()}"


def explained(name: str, commands: Mapping[str, click.Command]) -> str:
    """Return the help for one topic or command, or else the commands that take this word."""
    topic = _TOPIC_OF.get(name.rstrip("()"), name)
    if topic in TOPICS and (name in _FIRST_TOPICS or name not in commands):
        return TOPICS[topic]
    if name not in commands:
        uses = _uses(commands)
        if (word := name.lstrip("-")) in uses:
            return _found_in(name, uses[word])
        guess = nearest(name, [*commands, *TOPICS]) or nearest(word, uses)
        raise Error(f"no command named {name}. Try help {guess or 'on its own'}.")
    text = commands[name].get_help(click.Context(commands[name], info_name=name))
    # The model is the current one here, so it leaves the usage and the example.
    if any(isinstance(each, ModelArgument | SubjectArgument) for each in commands[name].params):
        text = re.sub(
            r" \[?MODEL\b\]?", "", text.replace("MODEL|FORMULA", "MODEL [FORMULA]"), count=1
        )
        text = re.sub(rf"(?<=pgm {name}) \S+", "", text)
    return text.replace("Example: pgm ", "Example: ")


def _uses(commands: Mapping[str, click.Command]) -> dict[str, list[tuple[str, str]]]:
    """Return, for each word that is an option or a choice, how it is typed and what it does."""
    uses = defaultdict(list)
    for name, command in sorted(commands.items()):
        for option in command.params:
            if not isinstance(option, click.Option) or option.hidden:
                continue
            about = option.help or command.get_short_help_str(sys.maxsize)
            for flag in option.opts:
                uses[flag.lstrip("-")].append((f"{name} {flag}", about))
            for choice in option.type.choices if isinstance(option.type, click.Choice) else ():
                uses[str(choice)].append((f"{name} {option.opts[-1]} {choice}", about))
    return uses


def _found_in(word: str, uses: list[tuple[str, str]]) -> str:
    formatter = click.HelpFormatter()
    with formatter.section(f"{word} is no command, but these take it"):
        formatter.write_dl(uses)
    return f"{formatter.getvalue()}See help COMMAND for the rest."
