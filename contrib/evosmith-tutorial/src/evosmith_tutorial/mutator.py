"""A mutator that needs no model to write its code."""

import re

from attrs import frozen

from evosmith import Asset, Edit, LearnerContext, Library, Mistake
from evosmith_kit import tool_named


@frozen
class Joining:
    tool: str


@frozen
class Join:
    """Adds a tool that gives another's list as text."""

    description = "Turn the list that a tool returns into one line of text."
    request = Joining

    separator: str = " "

    def mutate(self, ctx: LearnerContext, library: Library, request: Joining) -> list[Edit]:
        old = tool_named(library, request.tool)
        name = f"{old.name}_as_text"
        tested_call = re.search(rf"{old.name}(\(.*\)) == \[", "\n".join(old.tests))
        if not tested_call or name in library:
            raise Mistake(f"no test shows that {old.name} returns a list, or it has been joined already")
        new = Asset(
            "tool",
            name,
            old.description,
            text=old.text.replace(old.name, name, 1),
            code=f"def {name}(*args):\n    return {self.separator!r}.join(map(str, {old.name}(*args)))",
            tests=(f"assert isinstance({name}{tested_call[1]}, str)",),
            uses=(old.name,),
        )
        return [library.put(new)]
