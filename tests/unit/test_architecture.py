"""Imports point one way, and heavy libraries are imported only where they are needed."""

import ast
import sys

import pytest

from tests.commands import ROOT, run_command

PACKAGE = ROOT / "comet_sauqe"
# A package or top-level module may import those on earlier lines, and none on its own line.
LAYERS = [
    {"errors", "progress", "process", "process_pool", "segment", "estimate", "__version__"},
    {"text", "nn", "console"},
    {"io"},
    {"checks", "data", "storage"},
    {"evaluation"},
    {"quest"},
    {"models"},
    {"inference"},
    {"jobs", "training", "api"},
    {"report", "server", "comet"},
    {"cli", "__init__"},
]
LAYER_INDEX = {name: index for index, names in enumerate(LAYERS) for name in names}
FRAMEWORK_USERS = {
    "comet": {"comet"},
    "pytorch_lightning": {"comet", "training"},
    "fairseq": {"training"},
    "torch": {"nn", "storage", "models", "inference", "jobs", "training", "comet"},
}
MODULES = sorted(str(path.relative_to(PACKAGE)) for path in PACKAGE.rglob("*.py"))


def list_imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way():
    violations = []
    for module in MODULES:
        layer = module.partition("/")[0].removesuffix(".py")
        for top, *rest in list_imports(PACKAGE / module):
            is_allowed = layer in FRAMEWORK_USERS.get(top, {layer})
            if top == "comet_sauqe" and rest[0] != layer:
                is_allowed = LAYER_INDEX[rest[0]] < LAYER_INDEX[layer]
            if not is_allowed:
                violations.append(f"{module} imports {'.'.join([top, *rest])}")
    assert violations == []


def test_no_package_but_cli_has_more_than_16_modules():
    packages = [path.parent for path in PACKAGE.rglob("__init__.py") if path.parent.name != "cli"]
    sizes = {str(package): len(list(package.glob("[!_]*.py"))) for package in packages}
    assert {package: size for package, size in sizes.items() if size > 16} == {}


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("pass", {"comet_sauqe", "comet", "yaml"}),
        ("import comet_sauqe.cli.main as m; m.build_parsers()", {"torch", "numpy"}),
        (
            "import comet_sauqe.inference.workers",
            {"comet", "fairseq", "transformers", "sklearn", "spacy", "pycrfsuite", "lxml"},
        ),
    ],
)
def test_heavy_libraries_are_not_imported(code, absent):
    loaded = run_command(
        sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"
    ).stdout.split()
    assert "comet_sauqe_hook" in loaded
    assert not absent & set(loaded)
