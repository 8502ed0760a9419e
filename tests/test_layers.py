"""Imports point down the layers that docs/maintaining.md draws, and never go round in a circle."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import pat_tools

ROOT = Path(pat_tools.__file__).parent
# Each folder's parts from the top down. Parts on one level do not import each other.
LAYERS = {
    "": "cli > api > corpus > formats > pat > lsp gmm alignment > dsp > arguments checked > errors",
    "corpus": "batch training_run live > tasks > inputs > sidecars > outputs > parallel > notices source",
    "pat": "training > loading measures > default paper > model storage > enhance clusters > vocoder "
    "> pitch > tube",
}


def imports():
    """The package's modules that each one names, even inside a function."""
    paths = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.rglob("*.py")}
    graph = {}
    for module, path in paths.items():
        named = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                named |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                named |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        graph[module] = {name.removeprefix("pat_tools.") for name in named if name.startswith("pat_tools.")}
    return {module: named & set(paths) for module, named in graph.items() if module != "__init__"}


GRAPH = imports()


@pytest.mark.parametrize("folder", LAYERS, ids=lambda folder: folder or "top")
def test_imports_point_down(folder):
    levels = {part: n for n, level in enumerate(LAYERS[folder].split(">")) for part in level.split()}
    prefix = f"{folder}." if folder else ""
    parts = {
        module: module.removeprefix(prefix).split(".")[0] for module in GRAPH if module.startswith(prefix)
    }
    assert set(parts.values()) - {"__init__"} == set(levels)
    upward = [
        f"{module} imports {other}"
        for module, part in parts.items()
        for other in GRAPH[module] & set(parts)
        if parts[other] != part and levels[parts[other]] <= levels[part]
    ]
    assert not upward


def test_no_imports_form_a_circle():
    assert len(list(TopologicalSorter(GRAPH).static_order())) == len(GRAPH) > 100
