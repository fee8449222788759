"""Routines: actions that recur in successful episodes, as a tool."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, field, frozen, validators

from evosmith import Asset, Attempt, Bundle, HostCall, LearnerContext, Library, Mistake, Result
from evosmith_kit import (
    Episode,
    EpisodeMemory,
    Section,
    ask_sections,
    clip,
    describe_sandbox,
    make_tool,
    prompt_limit,
    render,
    template,
    use_short_form,
)
from evosmith_plugins.methods.default.drafting import caught_up, open_cases
from evosmith_plugins.methods.default.playing import Success, is_interactive, sources, successes
from evosmith_plugins.methods.default.sequences import Played, anything_recurs, as_code, recurring

MOST_EPISODES = 100
MOST_SHOWN = 8
MOST_ROUTINES = 8


@frozen
class Routines:
    """Makes a tool of actions that recur in `min_episodes` successful episodes, in at most `tries` rounds.

    A strong model writes it, and may have it read results and decide. For a small one, up to `per_round` sequences
    are written out with no call, with a parameter for each part that varies. As its check, `min_episodes` episodes are
    played again with the tool in the place of those actions, and each must still succeed.
    """

    min_episodes: int = field(default=3, validator=validators.ge(2))
    per_round: int = field(default=2, validator=validators.ge(1))
    tries: int = field(default=2, validator=validators.ge(1))
    prompt: Path = template(__file__, "routine")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        if not is_interactive(ctx.config) or ctx.notes.get("routines", 0) >= self.tries:
            return list(bundles)
        ctx, latest = await caught_up(ctx, results, bundles)
        # A memory that ranks the actions already takes a recurring one with no model call.
        is_needless = EpisodeMemory.of(ctx.library).sure is not None or not open_cases(ctx, latest)
        if is_needless or len(_routines_in(ctx.library)) >= MOST_ROUTINES:
            return list(bundles)
        found = await successes(ctx, [*results, *latest], MOST_EPISODES)
        played = [Played(each.episode, tuple(each.episode.calls(ctx))) for each in found]
        if not anything_recurs(played, self.min_episodes):
            return list(bundles)
        ctx.notes["routines"] = ctx.notes.get("routines", 0) + 1
        try:
            if use_short_form(ctx):
                tools, used = await self._written_out(ctx, found, played)
            else:
                tools, used = await self._asked_for(ctx, found)
        except Mistake as mistake:
            ctx.discard(Bundle((), "a routine", *sources(found)), str(mistake))
            return list(bundles)
        why = f"Each was checked in {self.min_episodes} or more episodes, which still succeed with it."
        bundle = Bundle(tuple(map(ctx.library.put, tools)), why, *sources(used))
        return [*bundles, bundle] if (await ctx.review(bundle)).accepted else list(bundles)

    async def _written_out(
        self, ctx: LearnerContext, found: Sequence[Success], played: Sequence[Played]
    ) -> tuple[list[Asset], list[Success]]:
        tools: list[Asset] = []
        used: dict[int, Success] = {}
        problem = "each sequence that recurs needs a look at a result on the way, or is a routine already"
        known = [tool.data["routine"] for tool in _routines_in(ctx.library)]
        for sequence in recurring(played, self.min_episodes):
            if len(tools) == self.per_round or repr(sequence.kinds) in known:
                continue
            taken = {*(asset.name for asset in [*ctx.library, *tools]), *ctx.functions(found[0].task)}
            name, code = sequence.function(taken)
            tool = _as_routine(make_tool(code, ctx.library, name, whole_docstring=True), repr(sequence.kinds))
            try:
                for use in sequence.uses[: self.min_episodes]:
                    calls = list(played[use.number].calls)
                    calls[use.start : use.start + len(sequence.kinds)] = [HostCall(name, list(use.values), {})]
                    await _check(ctx, tool, found[use.number], "\n".join(map(as_code, calls)))
            except Mistake as mistake:
                problem = str(mistake)
                continue
            tools.append(tool)
            used |= {use.number: found[use.number] for use in sequence.uses}
        if not tools:
            raise Mistake(problem)
        return tools, list(used.values())

    async def _asked_for(self, ctx: LearnerContext, found: Sequence[Success]) -> tuple[list[Asset], list[Success]]:
        shown = ctx.rng.sample(found, min(max(MOST_SHOWN, self.min_episodes), len(found)))
        chars = 2 * prompt_limit(ctx) // len(shown)
        prompt = render(
            self.prompt,
            sandbox=describe_sandbox(ctx, shown[0].task),
            episodes=[clip(each.episode.describe(1500, ctx), chars) for each in shown],
            routines=[tool.text for tool in _routines_in(ctx.library)],
            least=self.min_episodes,
        )

        async def read(reply: Section) -> Asset | None:
            written = reply.find("tool")
            if not written:
                return None
            tool = _as_routine(make_tool(written[0].code, ctx.library, whole_docstring=True), "")
            if tool.name in ctx.functions(shown[0].task):
                raise Mistake(f"the world has a function named {tool.name}. Give the tool another name")
            programs = {use.numbers("episode", len(shown))[0]: use.code for use in reply.find("use")}
            if len(programs) < self.min_episodes:
                raise Mistake(f"the tool needs a <use> for each of {self.min_episodes} episodes")
            for number, program in programs.items():
                await _check(ctx, tool, shown[number - 1], program)
            return tool

        routine: Asset | None = await ask_sections(ctx, prompt, read, tries=2)
        if routine is None:
            raise Mistake("the learner found nothing that a tool would help with")
        return [routine], shown


async def _check(ctx: LearnerContext, tool: Asset, success: Success, program: str) -> None:
    """Raises `Mistake` unless the program calls the tool, and succeeds in a new world."""
    task = success.task
    async with ctx.workspace(task, [*_routines_in(ctx.library), tool]) as workspace:
        seen = await workspace.run(program)
    where = f"with {tool.name}, the episode for {clip(task.prompt, 100)!r}"
    if seen.error:
        raise Mistake(f"{where} raises an error: {clip(seen.error, 600)}")
    if tool.name not in seen.called:
        raise Mistake(f"the program for {clip(task.prompt, 100)!r} does not call {tool.name}")
    episode = await Episode.replay(ctx, task, Attempt(task.key, None, host_calls=seen.host_calls))
    if episode.score < 1:
        raise Mistake(f"{where} scores {episode.score:.0%}. {clip(episode.critique, 300)}")


def _as_routine(tool: Asset, kinds: str) -> Asset:
    """It is shown on every task, as tasks in one world may be worded in any way."""
    return evolve(tool, pinned=True, data=tool.data | {"routine": kinds})


def _routines_in(library: Library) -> list[Asset]:
    return [asset for asset in library.pinned if "routine" in asset.data]
