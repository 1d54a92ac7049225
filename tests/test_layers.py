import ast
from pathlib import Path

import pytest

import maxlogit

PACKAGE = Path(maxlogit.__file__).parent
# From the bottom up. Packages on one line may not import each other.
LAYERS = [
    {"arrays", "errors"},
    {"kernels", "store"},
    {"design", "information"},
    {"objective"},
    {"solvers"},
    {"models"},
    {"inference"},
    {"files"},
    {"report", "export"},
    {"workflow", "plots"},
    {"cli"},
    {"__main__"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}
# `model.report()` is public API, so this one module reaches upward through the package's name.
MAY_USE_THE_PUBLIC_NAMES = {"models/base.py"}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            package, part, *_ = [*name.split("."), ""]
            if package == "maxlogit":
                yield maxlogit._HOMES[part].split(".")[1] if part in maxlogit._HOMES else part


@pytest.mark.parametrize("layer", sorted({p.stem for p in PACKAGE.glob("[!_]*")} - {"py"}))
def test_imports_point_down(layer):
    upward = {
        (name, part)
        for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
        for name in [path.relative_to(PACKAGE).as_posix()]
        for part in imported_parts(path)
        if part not in (layer, "__version__")
        and HEIGHT.get(part, HEIGHT["workflow"]) >= HEIGHT[layer]
        and not (part == "" and name in MAY_USE_THE_PUBLIC_NAMES)
    }
    assert not upward
