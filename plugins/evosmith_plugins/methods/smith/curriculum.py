"""The curriculum: two proxy agents rate each task, and tasks go from easy to hard."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from attrs import field, frozen, validators

from evosmith import Attempt, LearnerContext, Mistake, Planner, Task, settle, together
from evosmith_kit import React, ask_for, ask_text, clip, describe_attempt, describe_task, prompt_limit, render, template

_SHARE = [validators.ge(0.0), validators.le(1.0)]


@frozen
class Estimate:
    # Three levels stand for a distribution: asked for the chance of each level, small models give 100 for all.
    likeliest_level: int
    lowest_level: int
    highest_level: int


def distribution(estimate: Estimate, levels: int) -> list[float]:
    """A triangle over the levels, with its peak at the likeliest."""
    mode = min(max(estimate.likeliest_level, 1), levels)
    low = max(min(estimate.lowest_level, mode), 1)
    high = min(max(estimate.highest_level, mode), levels)
    weights = []
    for level in range(1, levels + 1):
        width = mode - low if level < mode else high - mode
        weights.append(max(1 - abs(level - mode) / (width + 1), 0.0))
    return [weight / sum(weights) for weight in weights]


def difficulty(p_plan: Sequence[float], p_react: Sequence[float], w: float) -> float:
    """The expected level, from 1, under the weighted consensus of two distributions."""
    return sum(level * (w * p + (1 - w) * q) for level, (p, q) in enumerate(zip(p_plan, p_react, strict=True), 1))


@frozen
class Curriculum:
    """Rates tasks on `levels` levels, and gives out the admitted ones, easiest first, `size` at a time.

    One proxy rates a task from a plan, with `weight`. The other rates it after `explorer` has tried it.
    A batch whose mean score reaches `promote_at` admits the next level. Otherwise the failures come back,
    up to `tries` times in all, before anything harder does.
    """

    levels: int = field(default=5, validator=[validators.ge(2), validators.le(20)])
    weight: float = field(default=0.5, validator=_SHARE)
    promote_at: float = field(default=0.6, validator=_SHARE)
    size: int = field(default=4, validator=validators.ge(1))
    tries: int = field(default=2, validator=validators.ge(1))
    explorer: Planner = field(factory=lambda: React(max_steps=2))
    plan_prompt: Path = template(__file__, "proxy_plan")
    rate_prompt: Path = template(__file__, "proxy_rate")

    async def next(self, ctx: LearnerContext) -> list[Task]:
        if "curriculum" not in ctx.notes:
            rated = await together(self._rate(ctx.fork(task.key), task) for task in ctx.train)
            ctx.notes["curriculum"] = {
                "level": 1,
                "difficulty": dict(zip((t.key for t in ctx.train), rated, strict=True)),
            }
        state = ctx.notes["curriculum"]
        rounds = ctx.history.rounds
        rating: dict[str, float] = state["difficulty"]
        scores = [outcome.score for closed in rounds[-1:] for outcome in closed.outcomes if outcome.score is not None]
        promoted = bool(scores) and fmean(scores) >= self.promote_at

        tried = Counter(outcome.task for closed in rounds for outcome in closed.outcomes)
        solved = {outcome.task for closed in rounds for outcome in closed.outcomes if outcome.score == 1}
        due = [task for task in ctx.train if task.key not in solved and tried[task.key] < self.tries]
        if not due:
            return []
        # A level with no task in it is passed over.
        waiting = sorted({round(rating[task.key]) for task in due})
        harder = [level for level in waiting if level > state["level"]]
        if harder and (promoted or harder == waiting):
            state["level"] = harder[0]
        ctx.measure("curriculum_level", state["level"])
        admitted = [task for task in due if round(rating[task.key]) <= state["level"]]
        return sorted(admitted, key=lambda task: (tried[task.key], rating[task.key]))[: self.size]

    async def _rate(self, ctx: LearnerContext, task: Task) -> float:
        proxies = self._plan_execute(ctx.fork("plan"), task), self._react(ctx.fork("react"), task)
        p_plan, p_react = await together(proxies)
        return difficulty(p_plan, p_react, self.weight)

    async def _plan_execute(self, ctx: LearnerContext, task: Task) -> list[float]:
        text = clip(describe_task(task), prompt_limit(ctx))
        try:
            plan = await ask_text(ctx, "plan", render(self.plan_prompt, task=text))
        except Mistake:
            plan = "none could be made"
        return await self._distribution(ctx, task, f"Task: {text}\nA plan for it: {clip(plan, prompt_limit(ctx))}")

    async def _react(self, ctx: LearnerContext, task: Task) -> list[float]:
        try:
            answer = await settle(self.explorer.solve(ctx, task))
        except Mistake as mistake:
            answer = mistake.answer
        tried = Attempt(task.key, answer, steps=tuple(ctx.steps))
        return await self._distribution(ctx, task, describe_attempt(task, tried, min(prompt_limit(ctx), 6000)))

    async def _distribution(self, ctx: LearnerContext, task: Task, seen: str) -> list[float]:
        label = next((value for key, value in task.metadata.items() if key.lower() in ("level", "difficulty")), None)
        prompt = render(self.rate_prompt, seen=seen, levels=self.levels, label=label and clip(str(label), 50))
        try:
            return distribution(await ask_for(ctx, Estimate, prompt), self.levels)
        except Mistake:
            return [1 / self.levels] * self.levels
