"""A hash of the code that a module runs, which comments, docstrings and layout do not change."""

import ast
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from mer_cache._shared.hashes import digest

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = ("mer_prep", "mer_cache", "mer_train")


def code_digest(modules: Iterable[str]) -> str:
    """Covers `modules` and all that they import of our own, at any depth and inside functions too."""
    hashes: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        if (name := waiting.pop()) not in hashes and (scanned := _scan(name)):
            hashes[name], imports = scanned
            waiting += imports
    return digest(hashes)


@cache
def _scan(name: str) -> tuple[str, list[str]] | None:
    """A module's own hash, and the names that it may import. None if it is not a module of ours."""
    if name.split(".")[0] not in PACKAGES:
        return None
    base = ROOT.joinpath(*name.split("."))
    path = next((p for p in (base / "__init__.py", base.with_suffix(".py")) if p.is_file()), None)
    if path is None:
        return None
    tree = ast.parse(path.read_bytes(), path)
    imports = [name.rpartition(".")[0]]  # importing a module runs its package
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
            origin = ".".join(filter(None, [*package, node.module]))
            imports += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [s for s in node.body if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))]
    return digest(ast.unparse(tree)), imports
