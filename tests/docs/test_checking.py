"""A broken example fails the suite, also where the engine would carry on."""

import pytest

from docs.commands import check_commands
from docs.examples import run_examples

MUTATOR = """
```python
# mine.py
from attrs import evolve, frozen
from evosmith import Mistake, hookimpl

@frozen
class Target:
    tool: str

@frozen
class Mark:
    description = "Marks a tool that returns a list."
    request = Target

    def mutate(self, ctx, library, request):
        tool = library[request.tool]
        if "[" not in tool.code:
            raise Mistake("it returns no list")
        return [library.put(evolve(tool, text="A list."))]

@hookimpl
def evosmith_mutators():
    return {"mark": Mark}
```
"""

LISTENER = """
```python
# mine.py
from evosmith import RunStarted, hookimpl

@hookimpl
def evosmith_event(event):
    if isinstance(event, RunStarted):
        print(event.no_such_field)
```
```toml
plugins = ["mine.py"]
preset = "baseline"
```
"""


@pytest.mark.parametrize(
    ("page", "said"),
    [
        (MUTATOR.replace("        return [lib", "        raise KeyError('late')\n        return [lib"), "late"),
        (MUTATOR.replace('"[" not in tool.code', "True"), "never ran to their end.*Mark.mutate"),
        (MUTATOR.replace("evosmith_mutators", "evosmith_mutator"), "no hook evosmith_mutator"),
        (LISTENER, "evosmith_event raised AttributeError"),
        ("```python\n# tools.py\ndef half(n: int):\n    return n / zero\n```", "zero"),
        ('```toml\nplanner = "reakt"\n```', "no planner named"),
    ],
    ids=["raises late", "always refuses", "misspelt hook", "swallowed error", "unused tool", "config"],
)
def test_a_broken_example_fails(page, said):
    with pytest.raises(Exception, match=said):
        run_examples(page)


@pytest.mark.parametrize(
    ("page", "said"),
    [
        ("```sh\nevosmith runn\n```", "no command runn"),
        ("```sh\nevosmith run \\\n  --task tasks.csv\n```", "--task"),
        ("```sh\nevosmith export -o out\n```", "--as"),
        ("```sh\nevosmith run --set planner.steps=4\n```", "planner.steps"),
        ("Then call `evosmith show --proposal`.", "no --proposal"),
    ],
)
def test_a_wrong_command_fails(page, said):
    with pytest.raises(AssertionError, match=said):
        check_commands(page)
