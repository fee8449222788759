"""Finds the source code on which a class or a function depends. It reads files, and imports nothing."""

import ast
import logging
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from evosmith.spec.serialise import digest

log = logging.getLogger("evosmith")

BUILT_IN = ("evosmith", "evosmith_kit", "evosmith_plugins")
MOST_DATA_BYTES = 2**20  # A larger file beside a plugin's code counts by its size.

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Definition = _Function | ast.ClassDef
_first_read: dict[str, tuple[object, bytes]] = {}
_built_in_digests: dict[tuple[str, str], str] = {}


def code_digest(definition: Any) -> str:
    """A digest of the code behind a class or a function, or "" if that is Python's, the core's or the kit's."""
    key = definition.__module__, definition.__qualname__
    if key in _built_in_digests:
        return _built_in_digests[key]
    sources = _sources_of(definition)
    found = digest(sources) if sources else ""
    if str(definition.__module__).partition(".")[0] in BUILT_IN:  # Unlike a user's code, these are never reloaded.
        _built_in_digests[key] = found
    return found


def _sources_of(definition: Any) -> dict[str, object]:
    """By module name: the statements of its own module that `definition` uses, and the modules that those import.

    Libraries are not followed, but the plugin's own package and the user's own modules are. Of the core and the
    kit, see `engine_digest`. The name "" stands for its own module, as a plugin file's name depends on its path.
    """
    module = sys.modules.get(getattr(definition, "__module__", ""))
    file = getattr(module, "__file__", None) or ""
    if not module or not file.endswith(".py"):  # It was typed into a notebook, or compiled.
        return {"": _bytecode(definition)}
    path, root = Path(file), module.__name__.partition(".")[0]
    if root in sys.stdlib_module_names or root in ("evosmith", "evosmith_kit"):
        return {}
    used = _statements_used(_source(module.__name__, path), definition.__qualname__.partition(".")[0])
    found: dict[str, object] = {"": used}
    texts = {path: used.encode()}
    for name, imported in _imported(used.encode(), module.__package__ or "", root, path.parent, _source).items():
        found[name] = texts[imported] = _source(name, imported)
    if root not in BUILT_IN:  # Built-in prompts are options, and count as those.
        readers = [path for path, text in texts.items() if b"__file__" in text or b"resources" in text]
        found["data"] = [_data_files(path.parent) for path in readers if (path.parent / "__init__.py").exists()]
    return found


@cache
def engine_digest() -> str:
    """A digest of the code on which every run depends."""
    core = Path(__file__).parents[1]
    kit = _locate("evosmith_kit", core)
    folders = [core / "spec", core / "engine", *([kit.parent] if kit else [])]
    return digest([path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py"))])


def is_from_library(definition: Any) -> bool:
    """Whether it comes from an installed package, as against the user's own files."""
    file = getattr(sys.modules.get(definition.__module__), "__file__", None)
    return definition.__module__ == "builtins" or (file is not None and _is_library(Path(file)))


def imported_beside(path: Path) -> list[Path]:
    """The files in its folder, or below it, that a user's Python file imports."""
    found = _imported(path.read_bytes(), "", "", path.parent, lambda _, file: file.read_bytes()).values()
    return sorted(file for file in found if file.is_relative_to(path.parent) and file != path)


def files_in(folder: Path) -> list[Path]:
    """The files in and below a folder, through links, without hidden ones and Python's caches."""
    files, pending, visited = [], [folder], set()
    while pending:
        current = pending.pop()
        if current.resolve() in visited:
            continue
        visited.add(current.resolve())
        for path in sorted(current.iterdir()):
            if path.name.startswith(".") or path.name == "__pycache__":
                continue
            if path.is_dir():
                pending.append(path)
            elif path.is_file():
                files.append(path)
    return sorted(files)


def _data_files(folder: Path) -> dict[str, object]:
    found: dict[str, object] = {}
    for path in files_in(folder):
        if path.suffix != ".py":
            size = path.stat().st_size
            found[path.relative_to(folder).as_posix()] = path.read_bytes() if size <= MOST_DATA_BYTES else size
    return found


def _source(name: str, path: Path) -> bytes:
    """Python goes on running a module as it was imported, so an edit counts only once it is imported again."""
    on_disk = path.read_bytes() if path.exists() else b""
    module = sys.modules.get(name)
    if getattr(module, "__file__", None) != str(path):
        return on_disk
    loading = getattr(module, "__spec__", None) or module  # A reload keeps the module, and renews its spec.
    if name not in _first_read or _first_read[name][0] is not loading:
        _first_read[name] = loading, on_disk
    elif _first_read[name][1] != on_disk:
        _warn_of_edit(path)
    return _first_read[name][1]


@cache
def _warn_of_edit(path: Path) -> None:
    log.warning("%s has changed since Python imported it. To run the new code, restart Python.", path)


def _bytecode(definition: Any) -> list[object]:
    members = vars(definition).values() if isinstance(definition, type) else [definition]
    codes = [member.__code__ for member in members if hasattr(member, "__code__")]
    found: list[object] = []
    while codes:
        code = codes.pop()
        codes += [constant for constant in code.co_consts if hasattr(constant, "co_code")]
        found += [code.co_code, code.co_names, [c for c in code.co_consts if isinstance(c, str | int | float)]]
    return found


@cache
def _statements_used(source: bytes, name: str) -> str:
    """The top-level statements that define `name`, and all that they refer to. If there are none, the whole module.

    So an edit to one component leaves the others in its file as they were, and comments do not count.
    """
    body = _parse(source)
    functions = {node.name for node in body if isinstance(node, _Function)}
    changed = [set(_names_changed(node, functions)) for node in body]
    if not any(name in names for names in changed):
        return "\n".join(map(ast.unparse, body))
    wanted, used = {name, "*"}, set[int]()
    while more := [index for index, names in enumerate(changed) if index not in used and names & wanted]:
        used.update(more)
        wanted.update(node.id for index in more for node in ast.walk(body[index]) if isinstance(node, ast.Name))
    return "\n".join(ast.unparse(body[index]) for index in sorted(used))


def _names_changed(statement: ast.stmt, functions: set[str]) -> Iterator[str]:
    """What a top-level statement binds or may alter. "*" is anything, as when it calls one of the `functions`."""
    effects: list[ast.expr] = []
    if isinstance(statement, _Definition):
        yield statement.name
        effects += statement.decorator_list
    else:
        for node in ast.walk(statement):
            if isinstance(node, _Definition):
                yield node.name
            elif isinstance(node, ast.alias):
                yield node.asname or node.name.partition(".")[0]
            elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                yield node.id
            elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
                effects.append(node)
            elif isinstance(node, ast.Expr) and not _is_main_block(statement):
                effects.append(node.value)
    for effect in effects:
        target = effect.func if isinstance(effect, ast.Call) else effect
        if isinstance(target, ast.Name) and target.id in functions:
            yield "*"
        while isinstance(target, ast.Attribute | ast.Subscript):
            target = target.value
            if isinstance(target, ast.Name):
                yield target.id


def _is_main_block(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test)


def _imported(
    source: bytes, package: str, root: str, folder: Path, read: Callable[[str, Path], bytes]
) -> dict[str, Path]:
    """The modules that `source` imports, directly or not, from the package `root` or from outside the libraries."""
    found: dict[str, Path] = {}
    pending = [(source, package)]
    while pending:
        for name in _imports(*pending.pop()):
            top = name.partition(".")[0]
            if name in found or top in sys.stdlib_module_names:
                continue
            if top != root and (top in BUILT_IN or root in BUILT_IN):  # Built-in code imports none of the user's.
                continue
            path = _locate(name, folder)
            if path and (top == root or not _is_library(path)):
                found[name] = path
                is_package = path.name == "__init__.py"
                pending.append((read(name, path), name if is_package else name.rpartition(".")[0]))
    return dict(sorted(found.items()))


@cache
def _imports(source: bytes, package: str) -> list[str]:
    """Every name that might be a module: in `from a import b`, both `a` and `a.b`."""
    names, pending = [], list(_parse(source))
    depth = len(package.split(".")) if package else 0
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level <= depth:
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            pending += getattr(node, block, ())
    return names


def _locate(name: str, folder: Path) -> Path | None:
    """A module's source file. As for a script, a module may also lie in `folder`."""
    top, *rest = name.split(".")
    spec = None
    if not (folder / "__init__.py").exists():
        spec = PathFinder.find_spec(top, [str(folder)])
    if not (spec and spec.origin):
        try:
            spec = find_spec(top) or spec
        except (ImportError, ValueError):
            return None
    if spec is None:
        return None
    candidates = [] if rest else [Path(spec.origin or "")]
    for location in spec.submodule_search_locations or ():
        candidates += [Path(location, *rest, "__init__.py"), Path(location, *rest).with_suffix(".py")]
    return next((path for path in candidates if path.suffix == ".py" and path.is_file()), None)


def _is_library(path: Path) -> bool:
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or path.is_relative_to(
        sysconfig.get_path("stdlib")
    )


def _parse(source: bytes) -> Sequence[ast.stmt]:
    try:
        return ast.parse(source).body
    except (SyntaxError, ValueError):  # Whoever runs the file reports that.
        return ()
