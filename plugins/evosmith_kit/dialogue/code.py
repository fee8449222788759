"""Finds the Python in a reply, and the place where a model stopped computing and began to imagine results."""

import ast
import re

from attrs import evolve

from evosmith import Reply
from evosmith_kit.dialogue.answers import CORRECTION
from evosmith_kit.dialogue.fences import PYTHON_TAGS, Block, fenced_blocks, tidy_code
from evosmith_kit.programs import calls_to, free_names, parse_python

_OUTPUT_LABEL = re.compile(
    r"^[^\w\n]{0,6}(?:(?:code|execution|expected|program|the) )?(?:output|observation|stdout|result|out ?\[\d+\])s?"
    r"[*_]{0,2}(?::|[ \r]*$)|<(?:output|observation|result|tool_\w+)>|```(?:output|tool_output|stdout)",
    re.IGNORECASE | re.MULTILINE,
)
_REPORTED_OUTPUT = re.compile(
    r"\b(?:print(?:s|ed)|outputs|shows|gives|gave|return(?:s|ed)|yields|we (?:get|got|see)"
    r"|(?:output|result) (?:is|was))(?::|\b[^.\n]{0,40}[\d*\"])|```|~~~",
    re.IGNORECASE,
)
_FORMATTING = {"final_answer", "print", "str", "int", "float", "round"}


def find_code(reply: Reply) -> str | None:
    """The code that the model meant, if there is any.

    Blocks marked as Python are joined. Failing those, unmarked blocks count, and failing those, a reply
    that is a program from end to end. A block that the length limit cut does not count.
    """
    return join_blocks(code_blocks(reply)) or None


def join_blocks(blocks: list[Block]) -> str:
    return "\n\n".join(dict.fromkeys(block.content for block in blocks if block.content))


def code_blocks(reply: Reply) -> list[Block]:
    text, is_whole = reply.text, reply.finish == "stop"
    blocks = [block for block in fenced_blocks(text) if block.content and (block.closed or is_whole)]
    if marked := [block for block in blocks if block.tag in PYTHON_TAGS]:
        return marked
    if unmarked := [block for block in blocks if not block.tag]:
        # The others hold data or output. If none is code, the first is run, so that the model sees its error.
        return [block for block in unmarked if is_program(block.content) or _assigns(block.content)] or unmarked[:1]
    before, _, after = text.partition("<code>")
    tagged, closing, rest = after.partition("</code>")
    if closing:
        return [Block("", tidy_code(tagged), len(before), len(text) - len(rest))]
    bare = tidy_code(text.strip("`\n"))
    return [Block("", bare, 0, len(text))] if is_whole and is_program(bare) else []


def blocks_to_run(text: str, blocks: list[Block]) -> list[Block]:
    """The blocks up to where the model needed their output. What it wrote after that rests on a guess."""
    kept = blocks[:1]
    has_printed = False
    for block in blocks[1:]:
        previous = kept[-1]
        between = text[previous.end : block.start]
        has_printed = has_printed or _prints(previous.content)
        if _OUTPUT_LABEL.search(between) or (has_printed and _REPORTED_OUTPUT.search(between)):
            break
        if submits(previous.content) and submits(block.content) and CORRECTION.search(between):
            kept[-1] = _retracted(previous, block)
        elif _submits_a_constant(block.content) and (has_printed or re.search(r"\d", block.content)):
            break
        kept.append(block)
    return kept


def is_program(text: str) -> bool:
    """Answers such as `42`, `x = 5` and `Paris (France)` are valid Python too, but do nothing."""
    tree = parse_python(text)
    return tree is not None and any(
        isinstance(node, ast.FunctionDef | ast.Import | ast.ImportFrom)
        or (isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("print", "final_answer"))
        for node in ast.walk(tree)
    )


def submits(code: str) -> bool:
    return "final_answer(" in code


def _assigns(code: str) -> bool:
    tree = parse_python(code)
    return tree is not None and any(isinstance(node, ast.Assign | ast.AugAssign) for node in ast.walk(tree))


def _prints(code: str) -> bool:
    """Whether code shows something: with `print`, or by ending in an expression as in a notebook."""
    tree = parse_python(code)
    if tree is None or not tree.body:
        return False
    return bool(calls_to("print", tree)) or isinstance(tree.body[-1], ast.Expr)


def _submits_a_constant(code: str) -> bool:
    """Whether code submits an answer that owes nothing to the code before it, nor to any work of its own."""
    tree = parse_python(code)
    if tree is None or not submits(code):
        return False
    is_flat = all(isinstance(node, ast.Assign | ast.Expr) for node in tree.body)
    return is_flat and free_names(tree) <= _FORMATTING


def _retracted(block: Block, correction: Block) -> Block:
    """What is left to run of a block that the model took back: its work, if the correction builds on that."""
    tree, later = parse_python(block.content), parse_python(correction.content)
    if tree is None or later is None:
        return evolve(block, content="")
    needs = free_names(later) - free_names(ast.Module([*tree.body, *later.body], []))
    work = [node for node in tree.body if not calls_to("final_answer", node)]
    return evolve(block, content=ast.unparse(ast.Module(work, [])) if needs else "")
