"""The tools as a Python package."""

import json
import logging
from importlib.metadata import packages_distributions

from attrs import evolve, frozen

from evosmith import Asset, ConfigError, LearnerContext, Task
from evosmith_kit import ToolCode, first_failure, identifier
from evosmith_kit.programs import imported_packages
from evosmith_plugins.cli.export.exporters import engine_names
from evosmith_plugins.cli.output import one_line
from evosmith_plugins.interchange.calling import callable_tools

log = logging.getLogger("evosmith")

_PROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "{name}"
version = "0.1.0"
description = "Tools that an agent wrote for itself."
readme = "README.md"
requires-python = ">=3.11"
dependencies = {dependencies}

[project.optional-dependencies]
test = ["pytest"]
"""

_README = """\
# {name}

{measured}

A model may have written this code and its tests, and here it runs with no sandbox. Read it before you use it.

```sh
pip install '.[test]' && pytest
```

{tools}
"""

_TESTS = '''\
"""The tools' own tests, and the examples on which they were right. Each ran in Evosmith's sandbox at export."""

import pytest

import {name}

TESTS = {tests}

EXAMPLES = {examples}


@pytest.mark.parametrize("test", TESTS)
def test_its_tests(test):
    exec(test, {{name: getattr({name}, name) for name in {name}.__all__}})


@pytest.mark.parametrize(("task", "code", "answer"), EXAMPLES)
def test_its_examples(task, code, answer):
    given = []
    scope = {{name: getattr({name}, name) for name in {name}.__all__}}
    exec(code, scope | {{"task": task, "final_answer": given.append}})
    assert str(given[0]) == answer
'''


@frozen
class PythonPackage:
    """An installable package of the tools, with their tests. It needs no Evosmith."""

    async def files(self, ctx: LearnerContext, name: str, measured: str) -> dict[str, bytes]:
        name = identifier(name)
        tools = []
        for tool in callable_tools(ctx.library):
            if needs := engine_names(ctx.library, tool):
                log.warning("%s is left out: it uses %s, which exists only in Evosmith.", tool.name, needs[0])
            else:
                tools.append(tool)
        if not tools:
            raise ConfigError("The library has no tool that stands alone. Export what it has with --as skills.")
        tests = [test for tool in tools for test in tool.tests if await _passes(ctx, tool, test)]
        examples = [found for tool in tools for found in await _examples(ctx, tool)]
        imports = "".join(f"from {name}._{tool.name} import {tool.name}\n" for tool in tools)
        listed = "\n".join(f"- `{ToolCode(tool).heading}`: {one_line(tool.description, 300)}" for tool in tools)
        files = {
            "pyproject.toml": _PROJECT.format(
                name=name, dependencies=json.dumps(_dependencies(ctx.library.with_dependencies(tools)))
            ),
            "README.md": _README.format(name=name, measured=measured, tools=listed),
            f"src/{name}/__init__.py": f"{imports}\n__all__ = {[tool.name for tool in tools]}\n",
            "tests/test_tools.py": _TESTS.format(name=name, tests=_listed(tests), examples=_listed(examples)),
        }
        parts = [part for part in ctx.library.with_dependencies(tools) if part.code]
        for tool in parts:
            used = [other.name for other in parts if other.name in tool.uses]
            imports = "".join(f"from {name}._{other} import {other}\n" for other in used)
            files[f"src/{name}/_{tool.name}.py"] = f"{imports}\n\n{tool.code}\n".lstrip()
        return {path: text.encode(errors="replace") for path, text in files.items()}


async def _passes(ctx: LearnerContext, tool: Asset, test: str) -> bool:
    if problem := await first_failure(ctx, ctx.library, evolve(tool, tests=(test,), examples=())):
        log.warning("A test of %s fails, and is left out: %s", tool.name, one_line(problem, 200))
    return not problem


async def _examples(ctx: LearnerContext, tool: Asset) -> list[tuple[str, str, str]]:
    """The examples that can be tests: not those that need their task's files, or the middle of a long prompt."""
    kept = []
    for example in tool.examples:
        if not (example.code and example.answer):
            continue
        async with ctx.workspace(Task("example", example.prompt), [tool]) as workspace:
            if (await workspace.run(example.code)).answer == example.answer:
                kept.append((example.prompt, example.code, example.answer))
    return kept


def _dependencies(tools: list[Asset]) -> list[str]:
    """Only what is installed here is named: a model may invent a name, and a stranger may own it."""
    modules = sorted({module for tool in tools for module in imported_packages(tool.code)})
    installed = packages_distributions() if modules else {}
    for module in modules:
        if module not in installed:
            log.warning("A tool imports %s, which is not installed here. Add its package to pyproject.toml.", module)
    return sorted({installed[module][0] for module in modules if module in installed})


def _listed(items: list[str] | list[tuple[str, str, str]]) -> str:
    return "".join(["[\n", *(f"    {item!r},\n" for item in items), "]"])
