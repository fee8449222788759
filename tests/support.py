"""What the tests share: a small world of tasks, models that follow rules, and ways to look inside a run."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from attrs import frozen

import evosmith
from evosmith import Bundle, Dataset, Task, Verdict
from evosmith.testing import Scripted

DATA = Path(__file__).parents[2] / "shared" / "data"


def need(available, reason):
    """A missing service is a skip for a user, and a failure in CI."""
    if not available:
        if os.environ.get("CI") == "true":
            pytest.fail(reason)
        pytest.skip(reason)


def podman_image():
    """The local image that the tests of Podman run."""
    image = os.environ.get("EVOSMITH_TEST_IMAGE")
    need(
        image and shutil.which("podman"), "install Podman, and set EVOSMITH_TEST_IMAGE to an image with python3 and pip"
    )
    return image


def public_data(*parts):
    if not DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return DATA.joinpath(*parts)


def fenced(code):
    return f"```python\n{code}\n```"


def everything_in(request):
    tools = [tool.description for tool in request.tools]
    return "\n".join([*tools, *(message.content for message in request.messages)])


def number_in(text):
    return int(re.findall(r"\d+", text)[-1])


@frozen
class Doubling:
    """A loader of tasks whose answer is twice their number. Each split has its own hundred."""

    train: int = 4
    validation: int = 4
    test: int = 4

    def load(self):
        sizes = enumerate((self.train, self.validation, self.test), 1)
        splits = [
            tuple(Task(f"t{n}", f"Double the number {n}.") for n in range(100 * h, 100 * h + size)) for h, size in sizes
        ]
        return Dataset(*splits, {task.key: str(2 * number_in(task.prompt)) for split in splits for task in split})


def pupil(request):
    """Doubles correctly only once it has been told how."""
    number = number_in(request.messages[-1].content)
    return f"Final answer: {2 * number if 'times two' in everything_in(request) else number}"


@frozen
class Teach:
    """A learner that proposes fixed assets, each in a bundle of its own."""

    assets: tuple = (evosmith.Asset("lesson", "rule", text="It is times two.", cue="Double the number 1."),)

    def learn(self, ctx, library, results, bundles):
        sources = tuple(result.task.key for result in results)
        return [*bundles, *(Bundle((library.put(asset),), "taught", sources) for asset in self.assets)]


@frozen
class Given:
    """A source of fixed starting assets."""

    given: tuple

    def assets(self, ctx):
        return self.given


class Probe:
    """A learner that hands its context to a test's function, and keeps what that returns."""

    def __init__(self, function):
        self.function, self.returned = function, []

    async def learn(self, ctx, library, results, bundles):
        self.returned.append(await evosmith.settle(self.function(ctx, results)))
        return bundles


def config(**keys):
    """A quick run: no code, a model that can be taught, and a learner that teaches it."""
    return {
        "preset": "baseline",
        "tasks": Doubling(),
        "model": Scripted(pupil),
        "planner": "direct",
        "sandbox": "monty",
        "scheduler": "minibatches",
        "learners": [Teach()],
    } | keys


def inside(function, **keys):
    """What `function(ctx)` returns, when a learner calls it in a real run."""
    probe = Probe(lambda ctx, results: function(ctx))
    quiet = {"tasks": Doubling(1, 4, 1), "learners": [probe], "planner": Idle()}
    summary = evosmith.run(config(**quiet | keys))
    assert summary.status == "done", summary.remarks
    return probe.returned[0]


@frozen
class Idle:
    """A planner that makes no call."""

    def solve(self, ctx, task):
        return "?"


def library_of(*assets):
    empty = evosmith.Library()
    return empty.apply(Bundle(tuple(map(empty.put, assets)), "made for a test"))


def ask_sql(query, run=None):
    with evosmith.open_run(run) as archive:
        return archive.sql(query)


def final_library(run=None):
    with evosmith.open_run(run) as archive:
        return archive.library()


def proposals(run=None):
    with evosmith.open_run(run) as archive:
        return archive.history().proposals


def rounds(run=None):
    with evosmith.open_run(run) as archive:
        return archive.history().rounds


def final_notes(run=None):
    with evosmith.open_run(run) as archive:
        return archive.notes()


def refusals(run=None):
    """Why each rejected proposal was rejected, as one text."""
    return "\n".join(proposal.reason for proposal in proposals(run) if not proposal.accepted)


def write_tasks(rows, name="tasks.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


@frozen
class Lenient:
    def judge(self, ctx, task, attempt, reference):
        return Verdict(1)
