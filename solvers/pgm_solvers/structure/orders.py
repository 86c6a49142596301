"""Search among orders of the variables, and not among graphs (Teyssier and Koller, 2005).

Once there is an order, each variable can take its best parents from the earlier ones, with no fear
of a cycle. Moving one variable to another place may add, drop and turn many arcs at once, and so
steps over the valleys in which changes of single arcs get stuck.
"""

from collections.abc import Iterable, Iterator
from random import Random

from pgm_solvers.runtime.limits import check_time
from pgm_solvers.structure.families import Families, Family
from pgm_solvers.structure.sets import Graph, Set, members


class Order:
    """An order of the variables, and for each variable the best family known in that order."""

    def __init__(self, families: Families, variables: Iterable[int]) -> None:
        self.families, self.variables = families, list(variables)
        self.chosen: list[Family] = [(0.0, 0, 0)] * len(self.variables)
        earlier = 0
        for variable in self.variables:
            self.chosen[variable] = families.best(variable, earlier)
            earlier |= 1 << variable

    @property
    def score(self) -> float:
        return -sum(family[0] for family in self.chosen)

    @property
    def graph(self) -> Graph:
        return [family[2] for family in self.chosen]

    def climb(self, unsettled: Set, random: Random) -> Iterator[Graph]:
        """Move variables until no move raises the score, and no exploring finds better parents.

        Yield the graph after each gain. Only the variables near a change are tried again. Moves
        come first, since they need no counting.
        """
        while unsettled:
            while unsettled:
                check_time()
                waiting, unsettled = members(unsettled), 0
                random.shuffle(waiting)
                for variable in waiting:
                    if changed := self._move(variable, random):
                        unsettled |= changed
                        yield self.graph
            unsettled = self.look_around(thoroughly=True)

    def settle(self, unsettled: Set, random: Random) -> None:
        """Climb to the top."""
        for _ in self.climb(unsettled, random):
            pass

    def look_around(self, *, thoroughly: bool) -> Set:
        """Look for better parents in this order. Return the variables that learned of any.

        Unless it is done `thoroughly`, each family is changed by at most one parent. In a poor
        order the best families are large, and so slow to count, and will not last.
        """
        families, earlier, unsettled = self.families, 0, 0
        for variable in self.variables:
            known = len(families.ranked[variable])
            if thoroughly:
                families.explore(variable, earlier)
            else:
                families.expand(variable, self.chosen[variable][2])
            if len(families.ranked[variable]) > known:
                unsettled |= 1 << variable | self._choose(
                    variable, families.best(variable, earlier)
                )
            earlier |= 1 << variable
        return unsettled

    def _choose(self, variable: int, family: Family) -> Set:
        """Give a variable a family, and return the variables whose arcs that changes."""
        changed = self.chosen[variable][2] ^ family[2]
        self.chosen[variable] = family
        return changed | 1 << variable if changed else 0

    def _move(self, variable: int, random: Random) -> Set:
        """Put a variable in the best place. If that gains, return those whose arcs have changed.

        Of places that tie, one is taken at random, which lets the search wander among graphs that
        the data cannot tell apart.
        """
        here = self.variables.index(variable)
        others = self.variables[:here] + self.variables[here + 1 :]
        losses, passed = self._losses_of_others(variable, here, others)
        own = self._families_by_place(variable, others)
        places = self._places(variable, others)
        totals = [losses[place] + own[place][0] for place in places]
        least = min(totals)
        there = random.choice(
            [at for at, total in zip(places, totals, strict=True) if total == least]
        )
        has_gained = least < losses[here] + self.chosen[variable][0]
        changed = self._choose(variable, own[there])
        for other in others[min(here, there) : max(here, there)]:
            if other in passed:
                changed |= self._choose(other, passed[other])
        others.insert(there, variable)
        self.variables = others
        return changed if has_gained else 0

    def _places(self, variable: int, others: list[int]) -> range:
        """Return the places after the required parents and before the required children."""
        required = self.families.required
        if not any(required):
            return range(len(others) + 1)
        parents = [at for at, other in enumerate(others) if required[variable] >> other & 1]
        children = [at for at, other in enumerate(others) if required[other] >> variable & 1]
        return range(max(parents, default=-1) + 1, min(children, default=len(others)) + 1)

    def _losses_of_others(
        self, variable: int, here: int, others: list[int]
    ) -> tuple[list[float], dict[int, Family]]:
        """Return for each place what the variables before it lose, since it cannot be their parent.

        Also return the family that each of them would change to, if the variable passed it.
        """
        families, chosen, bit = self.families, self.chosen, 1 << variable
        ranked, mentioned = families.ranked, families.mentioned
        losses, passed, loss, earlier = [0.0], {}, 0.0, 0
        for place, other in enumerate(others):
            if place < here:
                if chosen[other] is not ranked[other][0] and mentioned[other] & bit:
                    passed[other] = families.best(other, earlier | bit)
                    loss += chosen[other][0] - passed[other][0]
            elif chosen[other][2] & bit and not families.required[other] & bit:
                passed[other] = families.best(other, earlier)
                loss += passed[other][0] - chosen[other][0]
            losses.append(loss)
            earlier |= 1 << other
        return losses, passed

    def _families_by_place(self, variable: int, others: list[int]) -> list[Family]:
        """Return the variable's best family in each place, in one pass down its ranked families."""
        ranked, later = iter(self.families.ranked[variable]), 0
        found = [family := next(ranked)]
        optional = ~self.families.required[variable]
        for other in reversed(others):
            later |= 1 << other & optional
            while family[2] & later:
                family = next(ranked)
            found.append(family)
        return found[::-1]
