"""What a component may declare about itself, beside the methods of its kind."""

from typing import Literal

from attrs import fields, frozen


@frozen
class Traits:
    """A component declares one of these with a class attribute, a property or an option of that name.

    Attributes:
        roles: The names under `[models]` that it asks for, beside agent, learner and judge.
        runs_code: A planner runs code, so it can call tools and toolkits.
        searches_web: A planner uses the `web` toolkit itself, even where it runs no code.
        is_outside: A planner is the user's own agent, which calls its model by itself.
        needs_code: A learner learns only from the code that the agent ran.
        needs_answer: A judge looks only at attempts with an answer. The others score 0.
        references_are_answers: For a judge, a reference is a right answer, and not tests or a pattern.
        uses_references: A judge reads the reference. If the one that guides learning does not, the run reports how
            often it agreed with the grader.
        can_be_tried: A judge may be tried on made-up answers before a run, to see that it tells right from wrong.
        sees_images: A model takes images.
        calls_tools: A model takes a request's `tools`, and replies with `tool_calls`.
        prompts: The form of prompt that suits a model: `full` has all the evidence that fits its context, and `short`
            asks one question a call, for a small model.
        confines: A sandbox protects the machine from the code that it runs.
        has_shell: Code in a sandbox can call `shell(command, seconds=None)`, which returns what the command printed.
        limitations: What a sandbox lacks of Python, in full, for a strong model that writes code for it.
        needs_tasks: A gate or a lineage tries libraries on tasks. In a run that has only logs it is not checked, and
            such a gate is not asked.
        lasting_notes: The keys of `ctx.notes` that a run passes on to one that carries on from it.
        is_private: A loader's files are recorded by name alone.
    """

    roles: tuple[str, ...] = ()
    runs_code: bool = True
    searches_web: bool = False
    is_outside: bool = False
    needs_code: bool = False
    needs_answer: bool = True
    sees_images: bool = False
    confines: bool = True
    references_are_answers: bool = True
    can_be_tried: bool = True
    prompts: Literal["full", "short"] = "full"
    has_shell: bool = False
    limitations: str = ""
    calls_tools: bool = False
    uses_references: bool = True
    needs_tasks: bool = False
    lasting_notes: tuple[str, ...] = ()
    is_private: bool = False


def traits(component: object) -> Traits:
    """What `component` declares, and the defaults for the rest."""
    names = [trait.name for trait in fields(Traits)]
    return Traits(**{name: getattr(component, name) for name in names if hasattr(component, name)})
