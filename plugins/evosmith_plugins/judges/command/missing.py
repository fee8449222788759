"""Tells a test command that cannot run from tests that fail, by what its output says is missing."""

import re
from importlib.util import find_spec

from evosmith import Folder, Task

# As shells, Python and pytest put it. A shell starts with its name or its script's, and perhaps a line's number.
_SHELL = r"^(?:\S*sh|\S+: (?:line )?\d+): (?:exec: )?"
_PROGRAM = re.compile(rf"(?m){_SHELL}([^\s:/]+): (?:command )?not found$")
_MODULE = re.compile(r"(?m)ModuleNotFoundError: No module named '(\w+)'|^\S*python\S*: No module named (\w+)$")
_OTHERS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"{_SHELL}([^\s:]+): (?:not found|No such file or directory|Permission denied|cannot execute)",
        rf"{_SHELL}(?:cannot|Can't) open ([^\s:]+)",
        r"^\S*sh: (?:-c: )?(?:line )?\d+: ([Ss]yntax error|unexpected EOF)",
        r"^\S*env: \W?([\w./-]+)\W?: No such file",
        r"^\S*python\S*: can't open file '([^']+)'",
        r"^ERROR: (?:file or directory )?not found: (\S+)",
        r"^pytest: error: unrecognized arguments: (\S+)",
    )
]
_NO_TESTS = re.compile(r"(?m)^=* ?no tests ran in [\d.]+s")


def missing(output: str, task: Task, tests: Folder) -> set[str]:
    """The programs, modules and files that the command did not find, but for those that are the agent's to make."""
    programs = set(_PROGRAM.findall(output))
    modules = {imported or run for imported, run in _MODULE.findall(output)}
    run_as_programs = {run for _, run in _MODULE.findall(output) if run}
    others = {name for pattern in _OTHERS for name in pattern.findall(output)}
    # A module that only the code under test imports may be the very bug to mend.
    needed = run_as_programs | {module for module in modules if _is_imported(module, tests)}
    found = {name for name in programs | needed | others if not _is_asked_for(name, task)}
    if not task.container:  # Only there can an agent install something.
        found |= programs | set(filter(_is_installed, modules))
    if _NO_TESTS.search(output) and not others:
        found.add("no tests ran")
    return found


def _is_asked_for(name: str, task: Task) -> bool:
    last_part = name.rstrip("/").rpartition("/")[2]
    return re.search(rf"(?<![\w-]){re.escape(last_part)}(?![\w-])", task.transcript) is not None


def _is_imported(module: str, tests: Folder) -> bool:
    imports = re.compile(rf"(?m)^\s*(?:import|from)\s+{module}\b".encode())
    return any(imports.search(tests[name]) for name in tests if name.endswith(".py"))


def _is_installed(module: str) -> bool:
    """Whether it is a package beside Evosmith, which the sandbox was not given."""
    try:
        spec = find_spec(module)
    except ValueError:  # As for `__main__`.
        return False
    return spec is not None and "-packages" in f"{spec.origin} {spec.submodule_search_locations}"
