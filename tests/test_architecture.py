"""The rules of docs/architecture.md that import-linter cannot check."""

import ast
import graphlib
import inspect
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from collections import Counter
from pathlib import Path

import pytest

import pgm
from pgm import plugins
from pgm.plugins import biasvar
from pgm.shell.commands.registry import all_commands

ROOT = Path(__file__).parent.parent
SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
MAX_FILES_IN_A_FOLDER = 16


def packaged_files():
    """Return each file of the packages by the path that it has once installed."""
    return {
        Path(package, path.relative_to(ROOT / folder)): path
        for package, folder in SETUPTOOLS["package-dir"].items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }


SOURCES = {
    ".".join(installed.with_suffix("").parts).removesuffix(".__init__"): path
    for installed, path in packaged_files().items()
    if path.suffix == ".py"
}
PACKAGES = {module for module, path in SOURCES.items() if path.name == "__init__.py"}


@pytest.fixture(scope="module")
def imports():
    """For each module, the (module, name) pairs that it imports, lazily and for types too."""
    found = {module: [] for module in SOURCES}
    for module, path in SOURCES.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                found[module] += [(node.module, alias.name) for alias in node.names]
            elif isinstance(node, ast.Import):
                found[module] += [(alias.name, None) for alias in node.names]
    return found


def test_no_folder_is_crowded():
    [(folder, count)] = Counter(path.parent for path in SOURCES.values()).most_common(1)
    assert count <= MAX_FILES_IN_A_FOLDER, folder


def test_there_is_no_circle_of_imports(imports):
    graph = {
        module: {f"{origin}.{name}" if f"{origin}.{name}" in SOURCES else origin
                 for origin, name in pairs}
        for module, pairs in imports.items()
    }  # fmt: skip
    order = list(graphlib.TopologicalSorter(graph).static_order())  # raises CycleError
    assert order.index("pgm.text.errors") < order.index("pgm.shell.program")


def test_only_public_packages_and_the_ir_import_anything(imports):
    """An import in `__init__.py` runs with every module of the package, and slows start-up."""
    eager = {package for package in PACKAGES if imports[package]}
    assert eager == {"pgm", "pgm.plugins", "pgm.plugins.biasvar", "pgm_solvers.ir"}


@pytest.mark.parametrize("package", [pgm, plugins, biasvar], ids=lambda package: package.__name__)
def test_no_module_has_a_public_name(package):
    """Importing `pgm.learn`, say, would put that module in the place of the function."""
    assert not {f"{package.__name__}.{name}" for name in package.__all__} & SOURCES.keys()


def test_built_in_commands_use_only_what_a_plug_in_may(imports):
    public = [getattr(package, name) for package in (pgm, plugins) for name in package.__all__]
    modules = {inspect.unwrap(command.callback).__module__ for command in all_commands().values()}
    built_in = {module for module in modules if module.startswith("pgm.shell.")}
    assert "pgm.shell.commands.questions" in built_in
    for module in built_in:
        for origin, name in imports[module]:
            if origin.startswith("pgm"):
                value = getattr(sys.modules[origin], name)
                assert any(value is allowed for allowed in public), f"{module} uses {name}"


def test_only_the_api_reaches_behind_a_model(imports):
    users = {module for module, pairs in imports.items() if ("pgm.api.model", "engine_of") in pairs}
    assert {module.rpartition(".")[0] for module in users} == {"pgm.api"}


def test_public_functions_have_examples():
    functions = [getattr(package, name) for package in (pgm, biasvar) for name in package.__all__]
    functions += [value for name, value in vars(pgm.Model).items() if not name.startswith("_")]
    lacking = [f for f in filter(inspect.isfunction, functions) if ">>>" not in (f.__doc__ or "")]
    assert lacking == []


def test_help_describes_every_function_for_plug_ins():
    functions = {name: getattr(plugins, name) for name in plugins.__all__}
    assert [name for name, value in functions.items() if not value.__doc__] == []


def test_the_picture_of_the_folders_is_complete():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    picture = page.split("```")[1]
    assert [p for p in PACKAGES if f"{SOURCES[p].parent.name}/" not in picture] == []


def test_every_package_is_listed():
    assert set(SETUPTOOLS["packages"]) == PACKAGES


@pytest.mark.slow
def test_a_wheel_holds_every_file_and_answers(tmp_path):
    checkout, site = tmp_path / "checkout", tmp_path / "site"
    for folder in SETUPTOOLS["package-dir"].values():
        shutil.copytree(ROOT / folder, checkout / folder, ignore=shutil.ignore_patterns("__pyc*"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, checkout)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=checkout, check=True, capture_output=True)
    [wheel] = (checkout / "dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        assert set(packaged_files()) - set(map(Path, archive.namelist())) == set()
        archive.extractall(site)
    answer = subprocess.check_output(
        [sys.executable, "-m", "pgm", "ask", "rusty_robot", "P(Rains=T | Wet=F)", "--exact"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
    )
    assert b"259/394" in answer
