"""Reads a model's tests of a tool: each test apart from the others, and the files that they need."""

import ast
import re

from evosmith import Asset, Folder, Mistake, Reply
from evosmith_kit.dialogue.code import code_blocks
from evosmith_kit.dialogue.fences import fenced_blocks
from evosmith_kit.dialogue.replies import reply_text
from evosmith_kit.programs import parse_python, statements
from evosmith_kit.tooling.authored import is_main_block, with_forgotten_imports
from evosmith_kit.tooling.modules import functions_stand_alone
from evosmith_kit.tooling.running_tests import tests_in
from evosmith_kit.tooling.scopes import globals_read
from evosmith_kit.tooling.source_text import without

_FILE = re.compile(r"""\bfile(?:name)?=["']?(?:\./)?((?:\w[\w.-]*/)*\w[\w.-]*)""")


def read_tests(reply: Reply, tool: Asset) -> tuple[list[str], dict[str, bytes]]:
    """The tests in a reply, and its fixtures: the blocks whose fence says `file=PATH`. Raises `Mistake` if no test."""
    fixtures, places = {}, set()
    for block in fenced_blocks(reply.text):
        opening, _, rest = reply.text[block.start : block.end].partition("\n")
        named = _FILE.search(opening)
        if named and block.closed and not re.fullmatch(r"(.*/)?test\w*\.py", named[1]):
            fixtures[named[1]] = rest.rstrip("`~").rstrip(" ").encode(errors="replace")
            places.add(block.start)
    blocks = [block.content for block in code_blocks(reply) if block.start not in places]
    if not blocks:
        reply_text(reply)
    tests = _separate(_without_the_tool("\n\n\n".join(dict.fromkeys(filter(parse_python, blocks))), tool), tool)
    if not tests:
        raise Mistake(f"unreadable: the reply held no assert on what {tool.name} returns")
    return [with_forgotten_imports(test) for test in dict.fromkeys(tests)], fixtures


def named_files(files: Folder, code: str, most_bytes: int) -> dict[str, bytes]:
    """Those of a task's `files` that `code` names, while they fit in `most_bytes`."""
    names = set(re.findall(r"""['"/]([^'"/\n]+)(?=['"])""", code))
    found = {}
    for path in files:
        if path.rpartition("/")[2] in names and files.entries[path].size <= most_bytes:
            found[path] = files[path]
            most_bytes -= len(found[path])
    return found


def provides(node: ast.stmt, *names: str) -> bool:
    """Whether a statement defines or imports one of these functions."""
    if isinstance(node, ast.ImportFrom):
        return any(alias.name in names for alias in node.names) or node.module in names
    return isinstance(node, ast.FunctionDef) and node.name in names


def _without_the_tool(code: str, tool: Asset) -> str:
    """Without a copy or an import of the tool, which the tests would try in its place, or what starts the tests."""
    tree = parse_python(code) or ast.Module([], [])
    starts = "|".join([r"print", r"(?:unit|py)test\.main", *(test.name for _, test in tests_in(tree))])
    dropped = []
    for node in tree.body:
        is_start = re.match(rf"(?:{starts})\(", ast.unparse(node)) or (is_main_block(node) and not _checks(node))
        if is_start or provides(node, tool.name):
            dropped.append(node)
    return without(code, dropped)


def _separate(code: str, tool: Asset) -> list[str]:
    """A test for each test function or method, and for each check at the top level, with the lines that it needs."""
    tree = parse_python(code) or ast.Module([], [])
    checkers = {node.name for node in tree.body if isinstance(node, ast.FunctionDef) and _checks(node)}
    script = [node for node in tree.body if not isinstance(node, ast.FunctionDef | ast.ClassDef)]
    checks = [node for node in script if _checks(node) or globals_read(node) & checkers]
    functions = tests_in(tree)
    tests = []
    for owner, function in functions:
        others: list[ast.stmt] = [
            each for parent, each in functions if each is not function and parent in (None, owner)
        ]
        others += {parent for parent, _ in functions if parent and parent is not owner}
        tests.append(without(code, [*others, *checks]))

    has_state = not functions_stand_alone(ast.Module(statements(tool.code), []))
    setup: list[ast.stmt] = []
    for node in tree.body:
        if node in checks:
            if not (isinstance(node, ast.Assert) and isinstance(node.test, ast.Constant)):
                tests.append(ast.unparse(ast.Module([*setup, node], [])))
            if has_state:  # This check may rely on the calls in earlier ones.
                setup.append(ast.Expr(node.test) if isinstance(node, ast.Assert) else node)
        elif not any(node in pair for pair in functions):
            setup.append(node)
    return [test for test in tests if tool.name in globals_read(*statements(test)) and _checks(ast.parse(test))]


def _checks(tree: ast.AST) -> bool:
    """Whether code can fail on purpose: it has an assert, or calls something such as `raises` or `assertEqual`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert | ast.Raise):
            return True
        if isinstance(node, ast.Call) and re.search(r"(?:^|\.)(?:assert\w*|raises|fail)$", ast.unparse(node.func)):
            return True
    return False
