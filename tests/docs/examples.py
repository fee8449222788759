"""Runs the Python and TOML examples of one page, in order, in the working folder.

- A Python block that starts with `# NAME.py` is saved under that name. Any other is executed.
- A saved file counts as installed if the page has a `pip install` of a package of its name.
- A TOML block is run as a config, or as a comparison, with a scripted model and `tasks.jsonl`.
  A script stands in for an outside agent's program.
- Each component that a saved file offers must pass its kind's conformance checks.
- Each function of a saved file must return at least once, and never crash. The engine turns some errors into
  a score or a warning, so this is watched directly.
"""

import ast
import asyncio
import dis
import inspect
import re
import runpy
import sys
import threading
import tomllib
from contextlib import contextmanager, suppress
from pathlib import Path

import evosmith
from evosmith import Asset, EvosmithError, Task
from evosmith.testing import Scripted, conformance, improvise
from support import Given, write_tasks

BLOCK = re.compile(r"^```(python|toml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
SAVED = re.compile(r"^```python\n# (\w+\.py)$", re.MULTILINE)

# What a function is called with if no run calls it here, by a parameter's annotation or else its name.
ARGUMENTS = {int: 2, float: 2.0, str: "4", bool: True, "answer": "4", "reference": "4", "query": "holidays"}
ARGUMENTS |= {"task": "What is 2 + 2?", "metadata": {}}

STAND_IN = """#!/bin/sh
echo '{"role": "assistant", "content": "4", "usage": {"prompt_tokens": 9}}' | tee $EVOSMITH_LOG
"""

# A component refuses with these, and `await` ends with the last.
DELIBERATE = (EvosmithError, AssertionError, StopIteration)

# Conformance checks hand a mutator tools that return numbers. These have the same names, and return lists.
LIST_TOOLS = tuple(
    Asset(
        "tool",
        name,
        "Lists",
        f"{name}(n): Lists",
        f"def {name}(n):\n    return [n]",
        tests=(f"assert {name}(1) == [1]",),
    )
    for name in ("double", "halve")
)


def run_examples(page):
    write_tasks([{"question": f"What is {n} + 2?", "answer": n + 2} for n in range(10)])
    files = [Path(name).absolute() for name in dict.fromkeys(SAVED.findall(page))]
    installed = [file for file in files if re.search(rf"^pip install .*\b{file.stem}\b", page, re.MULTILINE)]
    with watching(files) as watcher:
        for language, source in BLOCK.findall(page):
            if language == "toml":
                _run_config(tomllib.loads(source), installed)
            elif named := re.match(r"# (\w+\.py)\n", source):
                Path(named[1]).write_text(source)
            else:
                exec(source, {})
        for file in files:
            _check_components(file)
            _call_the_rest(file, watcher.returned)
    assert not watcher.crashes, f"An example crashed, and the run went on: {watcher.crashes[0]}"
    idle = [name for file in files for name in _functions_in(file) if name not in watcher.returned]
    assert not idle, f"These never ran to their end, so a fault in them would pass: {idle}"


def _run_config(table, installed):
    config = {"tasks": {"files": ["tasks.jsonl"]}, "sandbox": "monty"} | table
    config["plugins"] = [*map(str, installed), *table.get("plugins", [])]
    assert evosmith.load_tasks(config).test  # This builds the models too, but does not call them.
    config |= {"model": Scripted(improvise), "models": {}}
    if "planner" in table:
        config["planner"] = _with_stand_in(table["planner"])
    if "memory" not in table:
        config["memory"] = "keyword"  # The papers' presets would load an embedder.
    if "variants" in config or "matrix" in config:
        result = evosmith.compare(config)
        unscored = sum(variant.unscored for variant in result.variants)
    else:
        result = evosmith.run(config)
        unscored = result.test.unscored
    assert (result.status, unscored) == ("done", 0), f"{table} gave {result}"


def _with_stand_in(planner):
    """A real agent would spend the money of whoever runs the tests. `test_real_agents.py` runs those offline."""
    options = {"use": planner} if isinstance(planner, str) else planner
    if options.get("use") not in ("claude_code", "codex", "mini_swe_agent", "command"):
        return planner
    Path("stand-in").write_text(STAND_IN)
    Path("stand-in").chmod(0o755)
    if "command" in options:
        return options | {"command": ["./stand-in", *options["command"][1:]]}
    return options | {"program": "./stand-in"}


def _check_components(file):
    registry = evosmith.Registry([file])
    assert not registry.broken, registry.broken
    for offered in registry:
        if offered.plugin != file.name or offered.kind == "preset":
            continue
        component = {"use": offered.name}
        for check in conformance(offered.kind, [file]):
            check(component)
            if offered.kind == "mutator":
                check(component, library=[Given(LIST_TOOLS)])
        if offered.kind == "panel":
            _draw(offered.value())


def _draw(panel):
    from matplotlib.figure import Figure

    with evosmith.open_run() as run:
        panel.draw(run, run.seeds[0], Figure())


def _call_the_rest(file, returned):
    """Tools and checkers run in a sandbox, out of sight, and a scripted agent calls no tool."""
    module = runpy.run_path(str(file))
    for name in _functions_in(file):
        if name in returned:
            continue
        owner, _, method = name.partition(":")[2].partition(".")
        function = module[owner]
        if method:
            instance = _call(function, ARGUMENTS | {"task": Task("sum", ARGUMENTS["task"])})
            function = getattr(instance, method, None)
        if callable(function):
            with suppress(EvosmithError, AssertionError):
                _call(function, ARGUMENTS)


def _call(function, known):
    """Its result, or None if it takes an argument that cannot be made up."""
    arguments = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.default is parameter.empty:
            key = parameter.annotation if parameter.annotation in known else name
            if key not in known:
                return None
            arguments[name] = known[key]
    result = function(**arguments)
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def _functions_in(file):
    """The public functions and methods of a file, each as `file.py:Class.method`."""
    for node in ast.parse(file.read_text()).body:
        is_class = isinstance(node, ast.ClassDef)
        prefix = f"{file.name}:{node.name}." if is_class else f"{file.name}:"
        for member in node.body if is_class else [node]:
            if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef) and not member.name.startswith("_"):
                yield prefix + member.name


class Watcher:
    """A trace function that notes how each call of a function in `files` ends."""

    def __init__(self, files):
        self.files, self.returned, self.crashes = files, set(), []
        self.names = tuple(file.name for file in files)

    def on_call(self, frame, event, _):
        name = frame.f_code.co_filename
        if not (name.endswith(self.names) and Path(name).absolute() in self.files):
            return None
        function, error = f"{Path(name).name}:{frame.f_code.co_qualname}", None

        def on_event(frame, event, value):
            nonlocal error
            if event == "exception":
                error = value[1]
            elif event == "return":
                instruction = dis.opname[frame.f_code.co_code[frame.f_lasti]]
                if instruction.startswith("RETURN"):
                    self.returned.add(function)
                elif isinstance(error, Exception) and not isinstance(error, DELIBERATE) and "YIELD" not in instruction:
                    self.crashes.append(f"{function} raised {error!r}")
            return on_event

        return on_event


@contextmanager
def watching(files):
    watcher, before = Watcher(files), sys.gettrace()
    if files:  # Tracing slows everything.
        sys.settrace(watcher.on_call)
        threading.settrace(watcher.on_call)
    try:
        yield watcher
    finally:
        threading.settrace(None)
        sys.settrace(before)
