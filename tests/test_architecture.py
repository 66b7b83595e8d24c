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
    "_core",
    "morphology",
    "io",
    "recognition",
    "library",
    "segmentation",
    "measurement",
    "detection",
    "batch",
    "project",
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


def defining_module(name):
    """Return the module that a dotted name is, or is defined in, past any package's stub."""
    if PACKAGE.joinpath(*name).is_dir() or PACKAGE.joinpath(*name).with_suffix(".py").exists():
        return "/".join(name)
    stub = PACKAGE.joinpath(*name[:-1], "__init__.pyi")
    for node in ast.parse(stub.read_text("utf-8") if stub.exists() else "").body:
        if node.module and node.names[0].name == name[-1]:
            return defining_module([*name[:-1], *node.module.split("."), name[-1]])
    return "/".join(name[:-1])


def depth(name):
    return LAYERS.index(name) if name in LAYERS else -1


def test_no_layer_imports_a_later_one():
    own = [(path, name) for path, name in imports() if name[0] == PACKAGE.name and name[1:]]
    assert own
    layers = [(path, defining_module(name[1:]).split("/")[0]) for path, name in own]
    assert not [(path, layer) for path, layer in layers if depth(layer) > depth(path[0])]


def test_no_modules_import_each_other_in_a_circle():
    graph = defaultdict(set)
    for path, name in imports():
        if name[0] == PACKAGE.name:
            module = "/".join(path).removesuffix(".py").removesuffix("/__init__")
            graph[module].add(defining_module(name[1:]))
    assert "library/collection" in graph["batch/recognising"]
    assert "plugin/tool" in graph["plugin/base"]
    TopologicalSorter(graph).prepare()


def test_each_kernel_says_what_it_keeps_true():
    kernels = [
        (path.name, node)
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.FunctionDef)
        and {"kernel", "float_kernel"} & set(map(ast.unparse, node.decorator_list))
    ]
    assert kernels
    assert not [(file, node.name) for file, node in kernels if not ast.get_docstring(node)]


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
    assert getattr(nt, name).__doc__  # the API reference leaves out a name that has none
