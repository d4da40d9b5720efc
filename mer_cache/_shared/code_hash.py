"""A hash of the code that makes a result: some modules, and everything that they import except installed libraries.

Comments, docstrings, layout, and the wording of errors and logs do not count. Neither does a module that sets
`AFFECTS_RESULTS = False`, such as a table of methods, or any module that is imported only through it.
"""

import ast
import hashlib
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from mer_cache._shared.errors import InputError
from mer_cache._shared.hashes import digest

AFFECTS_RESULTS = False

OWN_PACKAGES = ("mer_cache", "mer_prep", "mer_train")
OWN_ROOT = Path(__file__).resolve().parents[2]
BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")  # the parts of a statement that hold others
LOG_CALLS = ("debug", "info", "warning", "warn", "error", "exception", "critical")

_OWN_SOURCE = Path(__file__).read_bytes() + sys.version.encode()  # a scan's result also depends on these
_SCANNED: dict[str, Any] = {}


class Code(NamedTuple):
    """`files` are those that were hashed, and `libraries` the installed packages that they import."""

    digest: str
    files: list[Path]
    libraries: set[str]


def code_of(modules: Iterable[str], without: str = "", memo: dict[str, Any] = _SCANNED) -> Code:
    """Hash the modules without running them. Methods with the name `without` are left out, with their imports.

    Parsing is the slowest step, so its results are kept in `memo`, which the caller may save as JSON.
    """
    named = list(modules)
    hashes: dict[str, str] = {}
    files, libraries = [], set()
    waiting, seen = list(named), set()
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        top = name.partition(".")[0]
        if top not in OWN_PACKAGES and name not in named and (top in libraries or top in sys.stdlib_module_names):
            continue
        path = _locate_own(name, OWN_ROOT) if top in OWN_PACKAGES else _locate(name, tuple(sys.path))
        installed = top not in OWN_PACKAGES and bool(path and {"site-packages", "dist-packages"} & set(path.parts))
        if installed or (path is None and name == top):
            libraries.add(top)
        if path is None or (installed and name not in named):
            continue
        if top not in OWN_PACKAGES and not installed:
            _discard_old_bytecode(path)
        package = name if path.stem == "__init__" else name.rpartition(".")[0]
        source = path.read_bytes()
        left_out = without if f"def {without}(".encode() in source else ""
        if (key := hashlib.sha256(_OWN_SOURCE + source + f"{package}:{left_out}".encode()).hexdigest()) not in memo:
            memo[key] = _scan(path, source, package, left_out)
        if scanned := memo[key]:
            hashes[name] = scanned[0]
            files.append(path)
            # In an installed library only the named module is hashed. Its imports show which libraries it needs.
            libraries.update(module.partition(".")[0] for module in scanned[1] if installed)
            waiting += () if installed else scanned[1]
    return Code(digest(hashes), files, libraries)


def _discard_old_bytecode(source: Path) -> None:
    """Make sure that the code which runs is the code that was hashed.

    Python misses an edit that keeps the file's size and its modification time in whole seconds. It would run the old
    bytecode, and the result would be stored under the new digest.
    """
    for compiled in source.parent.glob(f"__pycache__/{source.stem}.*.pyc"):
        with suppress(OSError):  # The folder may be read-only.
            if compiled.stat().st_mtime_ns <= source.stat().st_ctime_ns:
                compiled.unlink()


@cache
def _locate_own(module: str, root: Path) -> Path | None:
    return _locate(module, (str(root),))


def _locate(module: str, places: tuple[str, ...]) -> Path | None:
    origin = None
    for part in module.split("."):
        if (spec := PathFinder.find_spec(part, places)) is None:
            return None
        # Search part by part. Given a full name, a folder with no __init__.py would need its parent in sys.modules.
        origin = spec.origin
        places = (str(Path(origin).parent),) if origin else tuple(str(Path(place, part)) for place in places)
        if spec.submodule_search_locations is None:
            places = ()
    return Path(origin) if origin and origin.endswith(".py") else None


def _scan(path: Path, source: bytes, package: str, without: str) -> tuple[str, list[str]] | None:
    """A module's own hash, and every module that it may import. None if it does not affect results."""
    if b"\nAFFECTS_RESULTS = False" in source:
        return None
    try:
        tree = ast.parse(source, path)
    except SyntaxError as error:
        raise InputError(f"{path} is not valid Python: {error}.") from error
    parents = package.split(".") if package else []
    names = [parents]
    waiting: list[ast.AST] = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import):
            names += [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = parents[: len(parents) + 1 - node.level] if node.level else []
            names += [[*origin, *(node.module.split(".") if node.module else []), alias.name] for alias in node.names]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [line for line in node.body if not _is_idle(line, node, without)]
        elif call := _message(node):
            call.args = [argument for argument in call.args if not _is_text(argument)]
        waiting += (child for part in BLOCKS for child in getattr(node, part, ()))
    return digest(ast.unparse(tree)), sorted(
        {".".join(name[:end]) for name in names for end in range(1, len(name) + 1)}
    )


def _is_idle(line: ast.stmt, owner: ast.AST, without: str) -> bool:
    """Whether it is a docstring, imports for a type checker, or the method to leave out."""
    if isinstance(line, ast.If):
        return getattr(line.test, "id", None) == "TYPE_CHECKING" and not line.orelse
    if isinstance(line, ast.FunctionDef):
        return isinstance(owner, ast.ClassDef) and line.name == without
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def _message(node: ast.AST) -> ast.Call | None:
    """The call in a statement that raises or returns an error, logs or prints."""
    call = node.exc if isinstance(node, ast.Raise) else node.value if isinstance(node, ast.Return | ast.Expr) else None
    if not isinstance(call, ast.Call):
        return None
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
    if isinstance(node, ast.Expr):
        return call if name in (*LOG_CALLS, "print", "add_note") else None
    return call if isinstance(node, ast.Raise) or name.endswith("Error") else None


def _is_text(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_text(node.left) or _is_text(node.right)
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))
