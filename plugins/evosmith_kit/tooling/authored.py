"""Finds the module in what a model wrote: without its demonstration, and without drafts that it then corrected."""

import ast
import re
import sys
import typing
import warnings
from collections.abc import Sequence

from evosmith import Mistake, Reply
from evosmith_kit.dialogue.code import code_blocks
from evosmith_kit.dialogue.replies import reply_text
from evosmith_kit.programs import statements
from evosmith_kit.tooling.scopes import globals_bound, globals_read, outside_names
from evosmith_kit.tooling.source_text import with_imports, without

_HINTS = {name for name in typing.__all__ if name.istitle()}
_DEMONSTRATES = re.compile(r"_?(?:main|demo|example|(?:run_)?tests?)(?:_\w+)?")
_THE_OLD_ONE = re.compile(r"\b(?:old|original|previous|buggy|broken|wrong|before|bug was)\b", re.IGNORECASE)
_THE_NEW_ONE = re.compile(r"\b(?:fix\w*|correct\w*|new|updated|revised|final|instead|after)\b", re.IGNORECASE)

MODULE_BLOCK = r"(?is)\A(?:(?!```|\b(?:bug|buggy|original|old)\b).)*```[^\n`]*\n.*?\n```"
"""For `ask(enough=...)`: the first code block is complete, and was not announced as the faulty one."""


def module_in(reply: Reply, name: str | None) -> str:
    """The code in a reply that defines the function `name`, or else any. Raises `Mistake` if it has no code.

    Of several versions it is the last, unless that is quoted as the old one. Other blocks join it only if it needs
    what they define, as they may be fragments that the model talks about.
    """
    blocks = code_blocks(reply)
    if not blocks:
        reply_text(reply)
        raise Mistake("unreadable: the reply held no code block")
    bodies = [statements(block.content) for block in blocks]
    functions = [[node.name for node in body if isinstance(node, ast.FunctionDef)] for body in bodies]
    places = range(len(blocks))
    versions = [n for n in places if name in functions[n]]
    versions = versions or [n for n in places if not all(map(_DEMONSTRATES.fullmatch, functions[n]))]
    if not versions:
        return blocks[0].content

    def is_old(place: int) -> bool:
        prose = reply.text[blocks[place - 1].end if place else 0 : blocks[place].start]
        lead_in = prose.strip().rpartition("\n")[2]
        return bool(_THE_OLD_ONE.search(lead_in)) and not _THE_NEW_ONE.search(lead_in)

    chosen = [([n for n in versions if not is_old(n)] or versions)[-1]]
    while True:
        missing = outside_names(*(node for n in chosen for node in bodies[n]))
        suppliers = [n for n in places if n not in chosen and missing & globals_bound(*bodies[n])]
        if not suppliers:
            return "\n\n\n".join(blocks[n].content for n in chosen)
        chosen.insert(0, suppliers[-1])


def compiled_tree(code: str) -> ast.Module:
    """The syntax tree of code that Python would accept as a module. Raises `Mistake` with the reason if not."""
    with warnings.catch_warnings(action="ignore"):
        try:
            compile(code, "<tool>", "exec", dont_inherit=True)
            return ast.parse(code)
        except SyntaxError as error:
            raise Mistake(f"unreadable: the code is not valid Python: {error.msg}, on line {error.lineno}") from None
        except (ValueError, RecursionError, MemoryError):
            raise Mistake("unreadable: the code is not valid Python") from None


def main_function(tree: ast.Module, name: str | None) -> ast.FunctionDef | None:
    """The function `name`. Failing that, the last public one that no other calls, and that is no demonstration."""
    functions = list({node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}.values())
    if named := [function for function in functions if function.name == name]:
        return named[0]
    functions = [function for function in functions if not _is_demonstration(function)] or functions
    called = {each for function in functions for each in globals_read(function) - {function.name}}
    return max(
        reversed(functions), key=lambda each: (not each.name.startswith("_"), each.name not in called), default=None
    )


def _is_demonstration(function: ast.FunctionDef) -> bool:
    return bool(_DEMONSTRATES.fullmatch(function.name)) and not function.args.args


def without_drafts(code: str) -> str:
    """`code` without each function that a later one of its name replaces before anything can have used it."""
    body = ast.parse(code).body
    own = {node.name for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    unused: dict[str, ast.FunctionDef] = {}
    drafts = []
    for node in body:
        parts = [node.args, *node.decorator_list] if isinstance(node, ast.FunctionDef) else [node]
        if any(_names(part) & own for part in parts):
            unused.clear()
        if isinstance(node, ast.FunctionDef):
            if node.name in unused:
                drafts.append(unused.pop(node.name))
            if not node.decorator_list:
                unused[node.name] = node
    return without(code, drafts)


def without_demonstration(code: str, main: str) -> str:
    """`code` without what only shows `main` at work: its `__main__` block, what it prints, asserts or submits at the
    top level, and the variables that only those read. All else stays, since it may set the module up.
    """
    body = ast.parse(code).body
    functions = [node for node in body if isinstance(node, ast.FunctionDef)]
    demos = {node.name for node in functions if _is_demonstration(node) and node.name != main}
    demos = {name for name in demos if any(main in globals_read(node) for node in functions if node.name == name)}
    definitions = [node for node in body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)]
    variables = globals_bound(*(node for node in body if not isinstance(node, ast.Import | ast.ImportFrom)))
    own = ({node.name for node in definitions} | (globals_read(*definitions) & variables)) - {main}

    dropped = [node for node in body if is_main_block(node) or _only_shows(node, demos)]
    while more := [node for node in body if node not in dropped and _only_feeds(node, body, dropped, own, main)]:
        dropped += more
    return without(code, dropped)


def is_main_block(node: ast.stmt) -> bool:
    """Whether it is `if __name__ == "__main__":`, which an import does not run."""
    tests = ("__name__ == '__main__'", "'__main__' == __name__")
    return isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) in tests


def _only_shows(node: ast.stmt, demos: set[str]) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Name(called))):
            return called in ("print", "final_answer", *demos)
    return isinstance(node, ast.Assert)


def _only_feeds(node: ast.stmt, body: list[ast.stmt], dropped: list[ast.stmt], own: set[str], main: str) -> bool:
    """Whether a statement only makes the demonstration's inputs or results, and touches none of the module's `own`."""
    if not _only_assigns_and_shows([node]):
        return False
    bound, read = globals_bound(node), globals_read(node)
    if (bound | read) & own or main in bound:
        return False
    kept = [each for each in body if each is not node and each not in dropped]
    if bound & globals_read(*kept):
        return False
    shows = any(isinstance(each, ast.stmt) and _only_shows(each, set()) for each in ast.walk(node))
    calls_main = any(isinstance(each, ast.Call) and main in _names(each.func) for each in ast.walk(node))
    return shows or calls_main or bool(bound & globals_read(*dropped))


def _only_assigns_and_shows(body: Sequence[ast.stmt]) -> bool:
    for node in body:
        if isinstance(node, ast.For | ast.If | ast.With | ast.Try):
            handlers = [each for handler in getattr(node, "handlers", ()) for each in handler.body]
            inner = [*node.body, *getattr(node, "orelse", ()), *getattr(node, "finalbody", ()), *handlers]
            if not _only_assigns_and_shows(inner):
                return False
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            stores = [each for each in ast.walk(node) if isinstance(getattr(each, "ctx", None), ast.Store)]
            if any(isinstance(each, ast.Attribute | ast.Subscript) for each in stores):
                return False
        elif not _only_shows(node, set()):
            return False
    return True


def with_forgotten_imports(code: str) -> str:
    """`code` with an import for each standard module or type hint that it uses and does not define."""
    tree = ast.parse(code)
    if any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(tree)):
        return code
    missing = outside_names(*tree.body)
    owners = [node.value for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    modules = {owner.id for owner in owners if isinstance(owner, ast.Name)} & missing & sys.stdlib_module_names
    imports = [f"import {module}" for module in sorted(modules)]
    if hints := sorted(missing & _HINTS):
        imports.append(f"from typing import {', '.join(hints)}")
    return with_imports(code, imports)


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
