"""Evosmith makes an LLM agent better at a set of tasks, and shows whether that really helped.

The names here and in `evosmith.testing` are the public surface. The modules behind them are not.
"""

from evosmith.api.agent import Agent
from evosmith.api.comparing.api import ablate, compare, resume_comparison
from evosmith.api.comparing.comparison import Comparison, Difference, Variant, open_comparison
from evosmith.api.comparing.manifest import list_comparisons, open_variants
from evosmith.api.deleting import delete
from evosmith.api.preflight import Checkup, check_up
from evosmith.api.runs import load_agent, load_tasks, resume, revisit, run, solve
from evosmith.config.registry import Offered, Registry
from evosmith.config.schema import Budget, Config
from evosmith.config.settings import parse_assignment
from evosmith.engine.agent_context import AgentContext
from evosmith.engine.learner_context import Context, LearnerContext
from evosmith.engine.workspace import Workspace
from evosmith.remote.driver import Remote
from evosmith.remote.worker import Worker
from evosmith.spec.bounds import too_deep
from evosmith.spec.charges import charge_failed_request
from evosmith.spec.concurrency import MaybeAsync, settle, together
from evosmith.spec.errors import ConfigError, EvosmithError, Mistake, Outage, Stopped, nearest
from evosmith.spec.events import (
    AttemptJudged,
    Event,
    InVariant,
    ModelCalled,
    ProposalDecided,
    RoundClosed,
    RunStarted,
    StageStarted,
)
from evosmith.spec.files import File
from evosmith.spec.folders import Folder
from evosmith.spec.history import Decision, Epitaph, History, Outcome, Proposal, Round
from evosmith.spec.hooks import Kind, Offer, hookimpl, hookspec
from evosmith.spec.library import Asset, Bundle, Edit, Example, Hit, Library
from evosmith.spec.protocols import (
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
from evosmith.spec.redaction import redacted
from evosmith.spec.serialise import digest, to_data
from evosmith.spec.traits import Traits, traits
from evosmith.spec.values import (
    Attempt,
    Container,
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
    ToolCall,
    ToolSpec,
    Usage,
    Verdict,
    mean_score,
)
from evosmith.store.reading import Archive, list_runs, open_run
from evosmith.store.summary import Scores, Summary, summarise

__all__ = [
    "Agent",
    "AgentContext",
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
    "Container",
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
    "File",
    "Folder",
    "Gate",
    "History",
    "Hit",
    "HostCall",
    "HostFunctions",
    "InVariant",
    "Judge",
    "Kind",
    "Learner",
    "LearnerContext",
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
    "ToolCall",
    "ToolSpec",
    "Toolkit",
    "Traits",
    "Usage",
    "Variant",
    "Verdict",
    "Worker",
    "Workspace",
    "ablate",
    "charge_failed_request",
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
    "traits",
]
