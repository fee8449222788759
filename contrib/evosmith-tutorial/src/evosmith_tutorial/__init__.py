"""A mutator and a judge. docs/tutorial.md walks through them."""

from attrs import evolve, frozen

from evosmith import Attempt, Context, Edit, Library, Mistake, Offer, Task, Verdict, hookimpl


@frozen
class Joining:
    tool: str


@frozen
class Join:
    """Makes a tool return a list as text, with `separator` between the items."""

    description = "Make a tool that returns a list return its items as one line of text."
    request = Joining

    separator: str = " "

    def mutate(self, ctx: Context, library: Library, request: Joining) -> list[Edit]:
        tool = library[request.tool]
        if tool.data.get("joined"):
            raise Mistake(f"{tool.name} already returns text")
        inner = tool.code.replace("\n", "\n    ")
        code = (
            f"def {tool.name}(*args, **kwargs):\n    {inner}\n    items = {tool.name}(*args, **kwargs)\n"
            f"    return {self.separator!r}.join(map(str, items)) if isinstance(items, list) else items"
        )
        return [library.put(evolve(tool, code=code, tests=(), examples=(), data=tool.data | {"joined": True}))]


@frozen
class SameWords:
    """The answer has the reference's words, in any order."""

    def judge(self, ctx: Context, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        if reference is None:
            return Verdict.unscored("the task has no reference")
        same = sorted((attempt.answer or "").split()) == sorted(reference.split())
        return Verdict(1) if same else Verdict(0, "The words are not the expected ones.")


@hookimpl
def evosmith_mutators() -> Offer:
    return {"tutorial.join": Join}


@hookimpl
def evosmith_judges() -> Offer:
    return {"tutorial.same_words": SameWords}
