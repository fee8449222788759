"""Evosmith makes an LLM agent better at a set of tasks, and shows whether that really helped.

The names here and in `evosmith.testing` are the public surface. The modules behind them are not.
"""

from evosmith.agent import Agent
from evosmith.api import load_agent, load_tasks, resume, revisit, run, solve
from evosmith.archive import Archive, list_runs, open_run
from evosmith.bounds import too_deep
from evosmith.checkup import Checkup, check_up
from evosmith.comparing.api import ablate, compare, resume_comparison
from evosmith.comparing.comparison import Comparison, Difference, Variant, open_comparison
from evosmith.comparing.manifest import list_comparisons, open_variants
from evosmith.concurrency import MaybeAsync, settle, together
from evosmith.config import Budget, Config
from evosmith.context import Context
from evosmith.deleting import delete
from evosmith.errors import ConfigError, EvosmithError, Mistake, Outage, Stopped, nearest
from evosmith.events import (
    AttemptJudged,
    Event,
    InVariant,
    ModelCalled,
    ProposalDecided,
    RoundClosed,
    RunStarted,
    StageStarted,
)
from evosmith.history import Decision, Epitaph, History, Outcome, Proposal, Round
from evosmith.hooks import Kind, Offer, hookimpl, hookspec
from evosmith.keys import redacted
from evosmith.library import Asset, Bundle, Edit, Example, Hit, Library
from evosmith.protocols import (
    Command,
    Executor,
    Gate,
    HostFunctions,
    Judge,
    Learner,
    Lineage,
    Loader,
    Memory,
    Model,
    Mutator,
    Planner,
    Sandbox,
    Scheduler,
    Selector,
    Session,
    Source,
    Statistics,
    Toolkit,
)
from evosmith.registry import Offered, Registry
from evosmith.remote.driver import Remote
from evosmith.remote.worker import Worker
from evosmith.serialise import digest, to_data
from evosmith.settings import parse_assignment
from evosmith.summary import Scores, Summary, summarise
from evosmith.values import (
    Attempt,
    Dataset,
    Estimate,
    HostCall,
    Limits,
    Message,
    Observation,
    Reply,
    Request,
    Result,
    Step,
    Task,
    Usage,
    Verdict,
    mean_score,
)
from evosmith.workspace import Workspace

__all__ = [
    "Agent",
    "Archive",
    "Asset",
    "Attempt",
    "AttemptJudged",
    "Budget",
    "Bundle",
    "Checkup",
    "Command",
    "Comparison",
    "Config",
    "ConfigError",
    "Context",
    "Dataset",
    "Decision",
    "Difference",
    "Edit",
    "Epitaph",
    "Estimate",
    "Event",
    "EvosmithError",
    "Example",
    "Executor",
    "Gate",
    "History",
    "Hit",
    "HostCall",
    "HostFunctions",
    "InVariant",
    "Judge",
    "Kind",
    "Learner",
    "Library",
    "Limits",
    "Lineage",
    "Loader",
    "MaybeAsync",
    "Memory",
    "Message",
    "Mistake",
    "Model",
    "ModelCalled",
    "Mutator",
    "Observation",
    "Offer",
    "Offered",
    "Outage",
    "Outcome",
    "Planner",
    "Proposal",
    "ProposalDecided",
    "Registry",
    "Remote",
    "Reply",
    "Request",
    "Result",
    "Round",
    "RoundClosed",
    "RunStarted",
    "Sandbox",
    "Scheduler",
    "Scores",
    "Selector",
    "Session",
    "Source",
    "StageStarted",
    "Statistics",
    "Step",
    "Stopped",
    "Summary",
    "Task",
    "Toolkit",
    "Usage",
    "Variant",
    "Verdict",
    "Worker",
    "Workspace",
    "ablate",
    "check_up",
    "compare",
    "delete",
    "digest",
    "hookimpl",
    "hookspec",
    "list_comparisons",
    "list_runs",
    "load_agent",
    "load_tasks",
    "mean_score",
    "nearest",
    "open_comparison",
    "open_run",
    "open_variants",
    "parse_assignment",
    "redacted",
    "resume",
    "resume_comparison",
    "revisit",
    "run",
    "settle",
    "solve",
    "summarise",
    "to_data",
    "together",
    "too_deep",
]
