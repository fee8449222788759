"""The memory of examples, which is one asset however many it holds."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, ClassVar

from attrs import asdict, evolve, field, frozen

from evosmith import Asset, Example, LearnerContext, Library, Task, digest, traits
from evosmith_kit.examples.forms import Forms

KIND = "examples"
NAME = "learned-examples"
MOST_FROM_EARLIER_RUNS = 500

_FORMS = {"label": "a label", "labels": "a list of labels", "number": "a number", "json": "JSON", "text": "text"}
_ROUTES = {
    "vote": "the nearest examples vote on it, with no model call",
    "answers": "the model sees the nearest examples, and answers without code",
    "reasoning": "the model works it out without code or examples",
    "references": "the agent sees the nearest examples, and may write code",
    "solutions": "the agent sees the nearest verified solutions",
}


@frozen
class Shown:
    """How many examples a task gets: the `nearest`, further `look_alikes` with other labels, and `solutions`."""

    nearest: int = 4
    look_alikes: int = 2
    solutions: int = 2
    max_chars: int = 2500


@frozen
class Entry:
    """An example, and the `fingerprint` of the tasks that must not see it."""

    example: Example
    hidden_from: str


@frozen
class ExampleMemory:
    """Solved tasks by their keys, of which the selector `nearest` shows those that are nearest in meaning.

    `routes` says, for each form of answer, how the agent is to use them: `vote`, `answers`, `reasoning`,
    `references` or `solutions`. A form with no route gets no examples.
    """

    NAME: ClassVar[str] = NAME

    entries: dict[str, Entry] = field(factory=dict)
    forms: Forms = Forms()
    routes: dict[str, str] = field(factory=dict)
    shown: Shown = Shown()
    uses: tuple[str, ...] = ()

    @classmethod
    def of(cls, library: Library) -> "ExampleMemory":
        """The library's memory, or an empty one."""
        asset = memory_in(library)
        if asset is None:
            return cls()
        data = asset.data
        entries = map(Entry, asset.examples, data["hidden_from"])
        forms = Forms(**data["forms"] | {key: tuple(data["forms"][key]) for key in ("labels", "items")})
        return cls(
            dict(zip(data["tasks"], entries, strict=True)), forms, data["routes"], Shown(**data["shown"]), asset.uses
        )

    def reading(self, ctx: LearnerContext) -> "ExampleMemory":
        """The memory, with the forms of answer that the training tasks have."""
        if not traits(ctx.config.judge).references_are_answers:
            return self
        answers = {key: entry.example.answer for key, entry in self.entries.items()}
        answers |= {task.key: answer for task in ctx.train if (answer := ctx.reference(task))}
        return evolve(self, forms=Forms.read(list(answers.values())))

    def adding(self, ctx: LearnerContext, solved: Iterable[tuple[Task, Example]]) -> "ExampleMemory":
        """The memory with these examples. One without code does not replace a solution.

        Of the examples from earlier runs, the oldest go, and any of a task that this run has too.
        """
        own = {task.key: fingerprint(task.query) for task in ctx.train}
        asked_again = set(own.values())
        older = [key for key, entry in self.entries.items() if key not in own and entry.hidden_from not in asked_again]
        kept = {*older[-MOST_FROM_EARLIER_RUNS:], *own}
        entries = {key: entry for key, entry in self.entries.items() if key in kept}
        asked = Counter(task.query for task in ctx.train)
        for task, example in solved:
            old = entries.get(task.key)
            if example.code or old is None or _is_outdated(ctx, old):
                # Tasks of one text may yet differ, in their files or in the world in which they are played.
                differs = bool(task.files) or (asked[task.query] > 1 and ctx.reference(task) is None)
                entries[task.key] = Entry(example, "" if differs else fingerprint(task.query))
        return evolve(self, entries=entries)

    def routing(self, form: str, route: str, **shown: int) -> "ExampleMemory":
        """The memory, with a route for one form of answer. The keywords are `Shown`'s."""
        return evolve(self, routes=self.routes | {form: route}, shown=evolve(self.shown, **shown))

    @property
    def asset(self) -> Asset:
        examples = tuple(entry.example for entry in self.entries.values())
        solutions = sum(bool(example.code) for example in examples)
        about = f"{len(examples):,} solved tasks" + (f", {solutions:,} with a program." if solutions else ".")
        for form, route in sorted(self.routes.items()):
            about += f" Where the answer is {_FORMS[form]}, {_ROUTES[route]}."
        forms = asdict(self.forms) | {"labels": list(self.forms.labels), "items": list(self.forms.items)}
        data: dict[str, Any] = {"routes": self.routes, "forms": forms, "shown": asdict(self.shown)}
        data |= {"tasks": list(self.entries), "hidden_from": [entry.hidden_from for entry in self.entries.values()]}
        return Asset(KIND, NAME, about, examples=examples, uses=self.uses, data=data)


def _is_outdated(ctx: LearnerContext, entry: Entry) -> bool:
    """A run that carries on has an old task among its own only if the answer has changed."""
    first = memory_in(ctx.history.start) if ctx.config.carry_on else None
    return first is not None and entry.example in first.examples


def memory_in(library: Library) -> Asset | None:
    asset = library.get(NAME)
    return asset if asset and asset.kind == KIND and "routes" in asset.data else None


def fingerprint(query: str) -> str:
    """The same for a task and its duplicates, which differ only in case, spacing or closing punctuation."""
    return digest(" ".join(query.casefold().split()).strip(" .?!"))[:12]
