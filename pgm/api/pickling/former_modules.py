"""Let `pickle` import the modules of version 0.1.0 that are gone.

`import pgm` runs this module, so it imports their contents only when one is asked for.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

NAMES = frozenset(
    """
    pgm.model pgm.data pgm.errors
    pgm.structure pgm.structure.names pgm.structure.network pgm.structure.statements
    pgm.working pgm.working.explanation pgm.working.document pgm.working.algebra
    pgm.working.arithmetic pgm.working.product pgm.working.steps
    pgm_solvers.arithmetic pgm_solvers.batch pgm_solvers.expand pgm_solvers.fit pgm_solvers.flat
    pgm_solvers.plan pgm_solvers.prepare pgm_solvers.schedule pgm_solvers.separation
    """.split()  # noqa: SIM905
)
"""The modules that are gone. What stands in for their classes is in `old_pickles.py`."""


class _FormerModules:
    """The finder and loader that Python asks about a module once it has looked everywhere else."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in NAMES:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Leave it to Python to make the empty module."""

    def exec_module(self, module: ModuleType) -> None:
        from pgm.api.pickling.old_pickles import former_modules

        vars(module).update(former_modules()[module.__name__])


def register_former_modules() -> None:
    """Let `pickle` import the modules that are gone."""
    sys.meta_path.append(_FormerModules())
