"""A mutator and a judge. docs/tutorial.md walks through them."""

import re

from attrs import frozen

from evosmith import Asset, Attempt, Edit, LearnerContext, Library, Mistake, Offer, Task, Verdict, hookimpl


@frozen
class Joining:
    tool: str


@frozen
class Join:
    """Adds a tool that gives another's list as text. It needs no model to write code."""

    description = "Turn the list that a tool returns into one line of text."
    request = Joining

    separator: str = " "

    def mutate(self, ctx: LearnerContext, library: Library, request: Joining) -> list[Edit]:
        old, new = request.tool, f"{request.tool}_as_text"
        sample = re.search(rf"{old}(\(.*\)) == \[", "\n".join(library[old].tests))
        if not sample or new in library:
            raise Mistake(f"{old} does not return a list, or has been joined already")
        code = f"def {new}(*args):\n    return {self.separator!r}.join(map(str, {old}(*args)))"
        text, test = library[old].text.replace(old, new, 1), f"assert isinstance({new}{sample[1]}, str)"
        return [library.put(Asset("tool", new, library[old].description, text, code, tests=(test,), uses=(old,)))]


@frozen
class SameWords:
    """The answer has the reference's words, in any order."""

    def judge(self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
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
