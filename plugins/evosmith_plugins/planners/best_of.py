"""Several tries at one task, and a choice among them."""

from collections import Counter
from pathlib import Path
from typing import ClassVar, Literal

from attrs import field, frozen, validators

from evosmith import AgentContext, Mistake, Planner, Task, settle, together, traits
from evosmith_kit import (
    React,
    ask_choice,
    ask_for,
    clip,
    describe_steps,
    describe_task,
    fence,
    prompt_limit,
    render,
    template,
    use_short_form,
)


@frozen
class _Path:
    """One of the tries. `error` says why it gave up."""

    ctx: AgentContext
    answer: str | None
    error: str | None = None

    @property
    def vote(self) -> str:
        return " ".join((self.answer or "").casefold().split())


@frozen
class Consensus:
    reasoning: str
    candidate: str | int


@frozen
class BestOf:
    """Runs `planner` `n` times, each in a sandbox of its own, and picks one answer.

    `vote` takes the most common answer. `model` has the `consensus` role read the paths and choose, where
    they disagree. The first path is greedy, and wins a tie. One that gave up counts only if all did.
    A strong model sees the first `preview_chars` of each of the task's files.
    """

    roles: ClassVar = ("consensus",)

    planner: Planner = field(factory=React)
    n: int = field(default=3, validator=validators.ge(1))
    pick: Literal["vote", "model"] = "vote"
    prompt: Path = template(__file__, "consensus")
    full_prompt: Path = template(__file__, "consensus_full")
    preview_chars: int = field(default=2000, validator=validators.ge(0))

    @property
    def runs_code(self) -> bool:
        return traits(self.planner).runs_code

    @property
    def searches_web(self) -> bool:
        return traits(self.planner).searches_web

    async def solve(self, ctx: AgentContext, task: Task) -> str | None:
        first_sample = ctx.sample * self.n
        # The first path keeps the attempt's own place, so it is the very attempt that `planner` alone would make.
        forks = [ctx.fork(sample=first_sample)]
        forks += [ctx.fork(number, sample=first_sample + number) for number in range(1, self.n)]
        paths = await together(self._follow(fork, task) for fork in forks)
        answered = [path for path in paths if path.answer is not None]
        finished = [path for path in answered if not path.error]
        chosen = await self._choose(ctx, task, finished or answered or paths)
        for path in paths:
            if path is not chosen:
                path.ctx.abandon()
        if chosen.error:
            raise Mistake(chosen.error, chosen.answer)
        return chosen.answer

    async def _follow(self, ctx: AgentContext, task: Task) -> _Path:
        try:
            answer = await settle(self.planner.solve(ctx, task))
        except Mistake as mistake:
            return _Path(ctx, mistake.answer, str(mistake))
        return _Path(ctx, None if answer is None else str(answer))

    async def _choose(self, ctx: AgentContext, task: Task, paths: list[_Path]) -> _Path:
        votes = Counter(path.vote for path in paths)
        # One path for each answer, the most common first.
        ranked = [next(path for path in paths if path.vote == vote) for vote, _ in votes.most_common()]
        if self.pick == "vote" or len(ranked) == 1:
            return ranked[0]
        is_short = use_short_form(ctx, self.prompt, role="consensus")
        try:
            choice = await (self._ask if is_short else self._ask_in_full)(ctx, task, ranked, votes)
        except Mistake:
            return ranked[0]
        return ranked[int(choice) - 1]

    async def _ask(self, ctx: AgentContext, task: Task, ranked: list[_Path], votes: Counter[str]) -> str:
        chars = prompt_limit(ctx, "consensus") // (len(ranked) + 1)
        candidates = {
            str(number): {
                "answer": clip(path.answer or "", chars),
                "votes": votes[path.vote],
                "work": _working_code(path, chars),
            }
            for number, path in enumerate(ranked, 1)
        }
        prompt = render(self.prompt, task=clip(task.transcript, 2 * chars), candidates=candidates)
        return await ask_choice(ctx, "candidate", list(candidates), prompt, role="consensus")

    async def _ask_in_full(self, ctx: AgentContext, task: Task, ranked: list[_Path], votes: Counter[str]) -> str:
        limit = prompt_limit(ctx, "consensus")
        chars = limit * 3 // 2 // len(ranked)
        candidates = {
            str(number): {
                "answer": fence(clip(path.answer or "", chars // 4)),
                "votes": votes[path.vote],
                "work": describe_steps(path.ctx.steps, chars * 3 // 4),
            }
            for number, path in enumerate(ranked, 1)
        }
        prompt = render(
            self.full_prompt, task=clip(describe_task(task, self.preview_chars), limit), candidates=candidates
        )
        found = await ask_for(ctx, Consensus, prompt, among={"candidate": list(candidates)}, role="consensus")
        return str(found.candidate)


def _working_code(path: _Path, chars: int) -> str:
    code = [step.input for step in path.ctx.steps if step.kind == "code" and not step.error]
    return clip("\n".join(code), min(chars, 3000))
