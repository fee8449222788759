"""Writes docs/api.md from the signatures and docstrings of the public names. It reads the source, for short types."""

import ast
import inspect
import re
import textwrap
from functools import cache
from importlib import import_module

PACKAGES = ("evosmith", "evosmith_kit", "evosmith.testing")

INTRODUCTION = """# API reference

`make docs` writes this page from the code. It lists every public name of
[`evosmith`](#evosmith), [`evosmith_kit`](#evosmith_kit) and [`evosmith.testing`](#evosmithtesting).
To start, read [Writing a plugin](plugins.md) and [The kit](kit.md)."""


def api_page():
    parts = [INTRODUCTION]
    for package in PACKAGES:
        module = import_module(package)
        parts += [f"## {package}", inspect.getdoc(module), _index(module)]
        parts += [_entry(package, name) for name in module.__all__]
    return "\n\n".join(parts) + "\n"


def undocumented():
    """The public names that have no docstring of their own."""
    names = [(package, name) for package in PACKAGES for name in import_module(package).__all__]
    return [f"{package}.{name}" for package, name in names if not _definition(package, name)[1]]


def _index(module):
    """Links to a package's names, under the topics that the comments in its `__all__` give."""
    listing = inspect.getsource(module).partition("__all__ = [")[2]
    groups = re.split(r"^ +# (.*)$", listing, flags=re.MULTILINE)
    if len(groups) == 1:
        return _links(listing)
    return "\n".join(f"- {topic}: {_links(names)}" for topic, names in zip(groups[1::2], groups[2::2], strict=True))


def _links(listing):
    return ", ".join(f"[`{name}`](#{name.lower()})" for name in re.findall(r'"(\w+)"', listing))


@cache
def _statements(module):
    return ast.parse(inspect.getsource(import_module(module))).body


def _definition(module, name):
    """The statement that defines a name, found by following imports, and its docstring."""
    statements = list(_statements(module))
    for node in _statements(module):
        if isinstance(node, ast.If):  # Such as `if TYPE_CHECKING`, whose other branch is what runs.
            statements += node.orelse
    for node, following in zip(statements, [*statements[1:], None], strict=True):
        match node:
            case ast.ImportFrom() if name in [alias.name for alias in node.names]:
                return _definition(node.module, name)
            case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef() if node.name == name:
                return node, ast.get_docstring(node)
            case ast.Assign(targets=[ast.Name(id=target)]) | ast.AnnAssign(target=ast.Name(id=target)) if (
                target == name
            ):
                is_documented = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
                return node, inspect.cleandoc(following.value.value) if is_documented else None
    raise LookupError(f"{module} does not define {name}")


def _entry(package, name):
    node, docstring = _definition(package, name)
    members = []
    if isinstance(node, ast.ClassDef):
        code = "\n".join([_class_heading(node), *_fields(node)])
        members = [_member(member) for member in node.body if _is_public_method(member)]
    elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        code = _signature(node)
    else:
        code = f"{name} = {ast.unparse(node.value)}"
    parts = [f"### {name}", f"```py\n{code}\n```", _markdown(docstring or ""), "\n".join(members)]
    return "\n\n".join(part for part in parts if part)


def _class_heading(node):
    bases = ", ".join(map(ast.unparse, node.bases))
    return f"class {node.name}({bases})" if bases else f"class {node.name}"


def _fields(node):
    for member in node.body:
        if isinstance(member, ast.AnnAssign) and not member.target.id.startswith("_"):
            line = f"    {member.target.id}: {ast.unparse(member.annotation)}"
            default = _default(member.value)
            yield f"{line} = {default}" if default else line


def _default(value):
    """A field's default as source, without the validators around it."""
    match value:
        case ast.Call(func=ast.Name(id="template"), args=[_, name]):
            return f"Path('{name.value}.jinja')"
        case ast.Call(func=ast.Name(id="field"), keywords=keywords):
            options = {keyword.arg: keyword.value for keyword in keywords}
            if "factory" not in options:
                return _default(options.get("default"))
            factory = options["factory"]
            return ast.unparse(factory.body) if isinstance(factory, ast.Lambda) else f"{ast.unparse(factory)}()"
    return ast.unparse(value) if value else None


def _is_public_method(node):
    is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    return is_function and (node.name in ("__init__", "__call__") or not node.name.startswith("_"))


def _member(node):
    if any(ast.unparse(decorator).endswith("property") for decorator in node.decorator_list):
        heading = f"{node.name}: {ast.unparse(node.returns)}"
    else:
        heading = _signature(node).replace("def ", "", 1)
    docstring = " ".join((ast.get_docstring(node) or "").split())
    return f"- `{heading}`  \n  {docstring}" if docstring else f"- `{heading}`"


def _signature(node):
    keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    parameters = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(node.args))
    return f"{keyword} {node.name}({parameters}) -> {ast.unparse(node.returns)}"


def _markdown(docstring):
    """An `Attributes:` section becomes a list."""
    prose, _, attributes = docstring.partition("Attributes:\n")
    listed = re.sub(r"^(\w+):", r"- `\1`:", textwrap.dedent(attributes), flags=re.MULTILINE)
    return prose + listed


if __name__ == "__main__":
    print(api_page(), end="")
