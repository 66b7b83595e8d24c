"""Imports point one way, and nothing heavy is loaded before it is needed."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import napari_texture as nt

PACKAGE = Path(nt.__file__).parent
LAYERS = [
    "morphology",
    "io",
    "recognition",
    "library",
    "segmentation",
    "measurement",
    "batch",
    "plugin",
    "cli",
]
GUI = {"napari", "qtpy", "magicgui", "superqt", "pyqtgraph"}
HEAVY = {"numba", "sklearn", "pandas", "dask"}


def imports():
    """Yield the path of each module within the package, with each name that it imports."""
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE).parts
        package = ".".join([PACKAGE.name, *parts[:-1]])
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((parts, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((parts, [*module.split("."), alias.name]) for alias in node.names)


def depth(name):
    return LAYERS.index(name) if name in LAYERS else -1


def test_no_layer_imports_a_later_one():
    own = [(path, name) for path, name in imports() if name[0] == PACKAGE.name and name[1:]]
    assert own
    assert not [(path, name) for path, name in own if depth(name[1]) > depth(path[0])]


def test_no_modules_of_the_plugin_import_each_other_in_a_circle():
    graph = defaultdict(set)
    for path, name in imports():
        if path[0] == "plugin":  # the last name is a module, or something in one
            graph["/".join(path).removesuffix(".py")] |= {"/".join(name[1:]), "/".join(name[1:-1])}
    assert "plugin/tool" in graph["plugin/base"]
    TopologicalSorter(graph).prepare()


def test_only_the_plugin_imports_napari_and_qt():
    assert {path[0] for path, name in imports() if name[0] in GUI} == {"plugin"}


@pytest.mark.parametrize(
    "code",
    [
        "import napari_texture",
        "from napari_texture.cli import app; app(['--help'], standalone_mode=False)",
    ],
)
def test_starting_loads_nothing_heavy(code):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    loaded = set(output.splitlines()[-1].decode().split())
    assert "napari_texture" in loaded
    assert not loaded & (GUI | HEAVY)


@pytest.mark.parametrize("name", nt.__all__)
def test_public_names_are_documented(name):
    assert getattr(nt, name).__doc__
    assert f"`{name}`" in (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
