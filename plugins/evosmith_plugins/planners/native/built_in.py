"""The tools that every task has. Each turns its arguments into Python that needs nothing but the sandbox.

So a call is an ordinary step, which a learner can read, and run again in any workspace. Its variables start with an
underscore, as it shares the interpreter with the model's own code.
"""

from collections.abc import Callable

from attrs import frozen

from evosmith import Mistake, ToolSpec

MOST_LINES = 400


@frozen
class BuiltIn:
    spec: ToolSpec
    code: Callable[..., str]


def _spec(name: str, description: str, required: int, **parameters: tuple[str, str]) -> ToolSpec:
    """Each parameter has its JSON type and its description. So many of the first are `required`."""
    properties = {key: {"type": kind, "description": about} for key, (kind, about) in parameters.items()}
    schema = {"type": "object", "properties": properties, "required": list(properties)[:required]}
    return ToolSpec(name, description, schema)


def _python(code: str) -> str:
    return code


def _bash(command: str, timeout: int | None = None) -> str:
    if timeout is None:
        return f"print(shell({command!r}))"
    if timeout < 1:
        raise Mistake("timeout must be 1 or more.")
    return f"print(shell({command!r}, seconds={timeout}))"


def _view_file(path: str, start_line: int = 1, end_line: int | None = None) -> str:
    end_line = start_line + MOST_LINES - 1 if end_line is None else end_line
    if not 1 <= start_line <= end_line:
        raise Mistake("Lines count from 1, and end_line cannot be before start_line.")
    return f"""\
from pathlib import Path as _Path
_lines = _Path({path!r}).read_bytes().decode("utf-8", "replace").removesuffix("\\n").split("\\n")
for _n, _line in enumerate(_lines[{start_line - 1}:{end_line}], {start_line}):
    print(f"{{_n}}\\t{{_line}}")
print(f"[The file has {{len(_lines)}} lines.]")"""


def _write_file(path: str, content: str) -> str:
    return f"""\
from pathlib import Path as _Path
_file = _Path({path!r})
_file.parent.mkdir(parents=True, exist_ok=True)
_file.write_bytes({content!r}.encode())
print("Written.")"""


def _edit_file(path: str, old_text: str, new_text: str) -> str:
    if not old_text:
        raise Mistake("old_text is empty. To make a file, use write_file.")
    return f"""\
from pathlib import Path as _Path
_file = _Path({path!r})
_parts = _file.read_bytes().split({old_text!r}.encode())
if len(_parts) != 2:
    raise ValueError(f"old_text must occur once, and occurs {{len(_parts) - 1}} times")
_file.write_bytes({new_text!r}.encode().join(_parts))
print("Edited.")"""


_PATH = ("string", "Relative to the working folder.")

PYTHON = BuiltIn(
    _spec(
        "python",
        "Runs Python, and gives what it prints and the value of its last expression. Variables last between calls.",
        1,
        code=("string", "The code."),
    ),
    _python,
)
BASH = BuiltIn(
    _spec(
        "bash",
        "Runs a command in a new shell in the working folder, and gives its output and any exit code but 0.",
        1,
        command=("string", "The command."),
        timeout=("integer", "Seconds after which it is killed. Give it for a command that may never end."),
    ),
    _bash,
)
FILE_TOOLS = (
    BuiltIn(
        _spec(
            "view_file",
            f"Shows lines of a text file, each after its number and a tab. By default the first {MOST_LINES}.",
            1,
            path=_PATH,
            start_line=("integer", "The first line to show, counting from 1."),
            end_line=("integer", "The last line to show."),
        ),
        _view_file,
    ),
    BuiltIn(
        _spec(
            "write_file",
            "Makes a file, with any folders that it needs, or replaces one.",
            2,
            path=_PATH,
            content=("string", "All of its text."),
        ),
        _write_file,
    ),
    BuiltIn(
        _spec(
            "edit_file",
            "Replaces one passage of a file.",
            3,
            path=_PATH,
            old_text=("string", "The passage exactly as it is, with its white space. It must occur just once."),
            new_text=("string", "What takes its place."),
        ),
        _edit_file,
    ),
)
ANSWER = _spec(
    "final_answer",
    "Submits the answer, and ends the task.",
    1,
    answer=("string", "The answer alone, in the form that the task asks for. If it asks for none, what you did."),
)
