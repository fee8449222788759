"""The ecological model's state, its update from observed traces, and retirement."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any, ClassVar

from attrs import field, frozen, validators

from evosmith import AgentContext, Asset, Attempt, Bundle, LearnerContext, Library, Result
from evosmith_kit import apply_bundles
from evosmith_plugins.methods.skillsmith import equations

INITIAL_UTILITY = 0.5
CONFLICT = -0.15
WEAK = "stayed weak"


def version_key(asset: Asset) -> str:
    """Each version has its own record: a repaired skill starts afresh, and branches do not share one."""
    return f"{asset.name}@{asset.digest[:8]}"


def active(library: Library, attempt: Attempt) -> list[Asset]:
    """What the engine saw take part: a tool that was really called, and anything else that was shown."""
    shown = [library[name] for name in attempt.shown if name in library and not library[name].code]
    called = [library[name] for name in attempt.called if name in library]
    return [asset for asset in shown + called if not asset.pinned]


@frozen
class EcologyState:
    """Reads the model's state in the notes. Without the `skillsmith.ecology` learner, all skills are equal."""

    state: dict[str, Any]

    @classmethod
    def of(cls, ctx: AgentContext) -> "EcologyState":
        return cls(ctx.notes.get("ecology", {}))

    def utility(self, asset: Asset) -> float:
        return float(self._record(asset).get("u", INITIAL_UTILITY))

    def trend(self, asset: Asset) -> float:
        """The last change in its utility."""
        return float(self._record(asset).get("trend", 0.0))

    def beta(self, a: Asset, b: Asset) -> float:
        return float(self._record(a).get("beta", {}).get(version_key(b), 0.0))

    def interactions(self, assets: Sequence[Asset]) -> list[tuple[Asset, Asset, float]]:
        """Each pair that has a β."""
        measured = [asset for asset in assets if self._record(asset).get("beta")]
        return [(a, b, self.beta(a, b)) for a, b in combinations(measured, 2) if self.beta(a, b)]

    def conflicts(self, assets: Sequence[Asset]) -> list[tuple[Asset, Asset]]:
        return [(a, b) for a, b, beta in self.interactions(assets) if beta < CONFLICT]

    def _record(self, asset: Asset) -> dict[str, Any]:
        record: dict[str, Any] = self.state.get("species", {}).get(version_key(asset), {})
        return record


@frozen
class Ecology:
    """Updates utilities and interactions from the last `window` attempts, and retires what stays weak.

    `mu`, `epsilon` and `capacity` are the paper's μ, ε and K. An asset is weak after `patience` rounds
    under `retire_below`, or `idle_rounds` in which it took no part. One that another uses is kept.
    """

    lasting_notes: ClassVar = ("ecology",)

    mu: float = field(default=0.3, validator=[validators.gt(0), validators.le(1)])
    epsilon: float = field(default=0.1, validator=validators.gt(0))
    capacity: float = field(default=20.0, validator=validators.gt(0))
    min_together: int = field(default=5, validator=validators.ge(1))
    window: int = field(default=400, validator=validators.ge(1))
    retire_below: float = field(default=0.15, validator=[validators.ge(0), validators.le(1)])
    patience: int = field(default=3, validator=validators.ge(1))
    idle_rounds: int = field(default=20, validator=validators.ge(1))

    def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        state = ctx.notes.setdefault("ecology", {"traces": [], "species": {}})
        state["traces"] = (state["traces"] + _traces(ctx, library, results))[-self.window :]
        current = {version_key(asset): asset for asset in library if not asset.pinned}
        seen = {version_key(asset) for result in results for asset in active(library, result.attempt)}
        self._update(state["species"], list(current), [(z, set(on)) for z, on in state["traces"]], seen)

        head = apply_bundles(library, bundles)
        retirements = []
        used = {name for asset in head for name in asset.uses}
        for key, asset in current.items():
            record = state["species"][key]
            if asset.name in used or head.get(asset.name) != asset:
                continue
            if record["weak"] >= self.patience:
                why = f"{WEAK}: its utility is {record['u']:.2f}"
            elif record["idle"] >= self.idle_rounds:
                why = f"unused for {record['idle']} rounds"
            else:
                continue
            record.update(weak=0, idle=0)  # If a gate keeps it, it is not put up again at once.
            retirements.append(Bundle((library.remove(asset.name, why),), f"{asset.name} {why}"))
        return [*bundles, *retirements]

    def _update(
        self, records: dict[str, Any], current: list[str], traces: list[equations.Trace], seen: set[str]
    ) -> None:
        for i in current:
            records.setdefault(i, {"u": INITIAL_UTILITY, "u_hat": 0.0, "weak": 0, "idle": 0, "beta": {}})
        together = Counter(pair for _, on in traces for pair in combinations(sorted(on & records.keys()), 2))
        for (i, j), count in together.items():
            if count >= self.min_together:
                records[i]["beta"][j] = records[j]["beta"][i] = equations.interaction(traces, i, j, self.min_together)
        u = {i: records[i]["u"] for i in current}
        for i in current:
            record = records[i]
            record["u_hat"] = equations.observed_utility(record["u_hat"], traces, i, self.mu)
            others = [(beta, u[j]) for j, beta in record["beta"].items() if j in u]
            record["u"] = equations.lotka_volterra(u[i], record["u_hat"], others, self.epsilon, self.capacity)
            record["trend"] = record["u"] - u[i]
            record["weak"] = record["weak"] + 1 if record["u"] < self.retire_below else 0
            record["idle"] = 0 if i in seen else record["idle"] + 1


def _traces(ctx: LearnerContext, library: Library, results: Sequence[Result]) -> list[list[Any]]:
    """Each result's residual and its active assets. A category with no history is measured against this batch."""
    earlier: dict[str, list[float]] = defaultdict(list)
    for closed in ctx.history.rounds:
        for outcome in closed.outcomes:
            if outcome.score is not None:
                earlier[outcome.category].append(outcome.score)
    this_batch: dict[str, list[float]] = defaultdict(list)
    for result in results:
        this_batch[result.task.category].append(result.verdict.score or 0.0)
    traces = []
    for result in results:
        baseline = earlier[result.task.category] or this_batch[result.task.category]
        z = equations.residual(result.verdict.score or 0.0, baseline)
        traces.append([z, sorted(map(version_key, active(library, result.attempt)))])
    return traces
