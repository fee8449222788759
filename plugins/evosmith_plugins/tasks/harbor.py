"""Tasks in Harbor's format: a folder each, with an instruction, a container's recipe and a verifier."""

import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec
from attrs import frozen

from evosmith import Config, ConfigError, Container, Dataset, File, Folder, Task
from evosmith_plugins.judges.command import HarborVerifier
from evosmith_plugins.tasks.attachments import Attachments
from evosmith_plugins.tasks.columns import setting
from evosmith_plugins.tasks.splits import USUAL_SPLIT, Split, divide

_CANARY = re.compile(r"\A(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*\n)+", re.IGNORECASE)
_FROM_HOST = re.compile(r"\$\{([^}:]+)(?::-(.*))?\}")
_COMPOSE = ("docker-compose.yaml", "docker-compose.yml", "compose.yaml", "compose.yml")
_ROOT = (None, 0, "0", "root", "0:0", "root:root")
_SHOWN_METADATA: tuple[str, ...] = ("difficulty", "tags")  # The rest may describe the solution.
_LOGS = dict.fromkeys(("logs", "logs/agent", "logs/artifacts", "logs/verifier"), File("folder", 0o777))


class _Phase(msgspec.Struct):
    """The table `agent` or `verifier` of a task.toml."""

    timeout_sec: float = 600.0
    env: dict[str, str] = {}
    user: str | int | None = None
    network_mode: str | None = None
    environment_mode: str | None = None
    environment: dict[str, Any] | None = None
    collect: list[Any] = []


class _Environment(msgspec.Struct):
    docker_image: str | None = None
    workdir: str = ""
    env: dict[str, str] = {}
    network_mode: Literal["public", "no-network", "allowlist"] | None = None
    allow_internet: bool = True
    memory_mb: int = 0
    storage_mb: int = 0
    memory: str = ""
    storage: str = ""
    os: str = "linux"
    gpus: int = 0
    tpu: Any = None
    mcp_servers: list[Any] = []
    healthcheck: Any = None
    skills_dir: str | None = None

    @property
    def network(self) -> str:
        return self.network_mode or ("public" if self.allow_internet else "no-network")


class _Settings(msgspec.Struct):
    metadata: dict[str, Any] = {}
    agent: _Phase = msgspec.field(default_factory=_Phase)
    verifier: _Phase = msgspec.field(default_factory=_Phase)
    environment: _Environment = msgspec.field(default_factory=_Environment)
    steps: list[Any] = []


@frozen
class Harbor:
    """Harbor's task folders: `folder` is one, or holds them. They need the podman sandbox and the harbor grader.

    `network` says whether the tasks that ask for the network get it. `skip` lists folders' names.
    """

    folder: Path
    network: bool | None = None
    split: Split = USUAL_SPLIT
    seed: int = 0
    skip: tuple[str, ...] = ()

    def load(self) -> Dataset:
        attachments, tasks, references, tests, refused, notes = Attachments(), [], {}, {}, {}, []
        for folder in self._folders():
            settings = _read_settings(folder / "task.toml")
            if lacking := list(_unsupported(folder, settings)):
                refused[folder.name] = lacking
                continue
            task = self._task(folder, settings, attachments)
            tasks.append(task)
            variables = [f"{name}={value}" for name, value in _variables(settings.verifier.env).items()]
            references[task.key] = shlex.join(["env", *variables, "/tests/test.sh"])
            tests[task.key] = attachments.listed(["tests"], folder, str(folder))
            if "tests/test.sh" not in tests[task.key]:
                raise ConfigError(f"{folder}: there is no tests/test.sh. Add the verifier, or skip the task.")
            if settings.environment.skills_dir:
                notes.append("Skills in a task's skills_dir stay in its container, and are not shown to the agent.")
        if refused:
            reasons = "".join(f"\n  {name}: {'; '.join(lacking)}" for name, lacking in refused.items())
            raise ConfigError(
                f"tasks: these Harbor tasks need what Evosmith does not support.{reasons}\n"
                f"To run the others: {setting('skip', [*self.skip, *refused])}"
            )
        train, validation, test = map(tuple, divide(tasks, self.split, self.seed).values())
        order, said = tuple(task.key for task in tasks), tuple(dict.fromkeys(notes))
        return Dataset(train, validation, test, references, order, notes=said, judge_files=tests)

    def check(self, config: Config, dataset: Dataset) -> None:
        if not isinstance(config.grader, HarborVerifier):
            raise ConfigError('grader: Harbor\'s tasks are scored by their own verifiers. Set grader = "harbor".')

    def _folders(self) -> list[Path]:
        found: list[Path] = []
        for pattern in ("task.toml", "*/task.toml", "*/*/task.toml"):
            found = found or sorted(path.parent for path in self.folder.resolve().glob(pattern))
        if not found:
            raise ConfigError(f"tasks.folder: there is no task.toml in {self.folder}, nor up to two folders down.")
        return [folder for folder in found if folder.name not in self.skip]

    def _task(self, folder: Path, settings: _Settings, attachments: Attachments) -> Task:
        environment = settings.environment
        if environment.network == "public" and self.network is None:
            raise ConfigError(
                f"tasks.network: {folder.name} asks for the network, as Harbor's tasks do by default. Set it to true "
                "to let model-written code reach all that this machine can, or to false to run without. "
                "A verifier that downloads its tools then fails."
            )
        container = Container(
            _context(folder, environment, attachments),
            environment.workdir,
            _variables(environment.env),
            network=bool(self.network) and environment.network == "public",
            memory_mb=environment.memory_mb or _megabytes(environment.memory, folder),
            disk_mb=environment.storage_mb or _megabytes(environment.storage, folder),
        )
        prompt = _CANARY.sub("", _text(folder / "instruction.md")).strip()
        if not prompt:
            raise ConfigError(f"{folder / 'instruction.md'} is empty. Fill it in, or skip the task.")
        metadata = {key: value for key, value in settings.metadata.items() if key in _SHOWN_METADATA}
        metadata["verifier_seconds"] = settings.verifier.timeout_sec
        category = str(settings.metadata.get("category", ""))
        return Task(folder.name, prompt, Folder(_LOGS), category, metadata, container=container)


def _text(path: Path) -> str:
    if not path.resolve().is_relative_to(path.parent.resolve()):
        raise ConfigError(f"{path} is a link that leads out of its task's folder. Put the file itself there.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigError(f"{path} cannot be read ({error}). Mend it, or skip the task.") from None


def _read_settings(path: Path) -> _Settings:
    try:
        settings = msgspec.convert(tomllib.loads(_text(path)), _Settings)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise ConfigError(f"{path}: {error}. Mend it, or skip the task.") from None
    if not settings.verifier.timeout_sec > 0:
        raise ConfigError(f"{path}: verifier.timeout_sec must be over 0.")
    # These two are written into a Dockerfile.
    if not re.fullmatch(r"(\w[\w./:@+-]*)?", settings.environment.docker_image or ""):
        raise ConfigError(f"{path}: environment.docker_image is not the name of an image.")
    if re.search(r"[\x00-\x1f\\$'\"]", settings.environment.workdir):
        raise ConfigError(f"{path}: environment.workdir is not a plain path.")
    return settings


def _unsupported(folder: Path, settings: _Settings) -> Iterator[str]:
    environment, verifier, phases = settings.environment, settings.verifier, (settings.agent, settings.verifier)
    compose = next((name for name in _COMPOSE if (folder / "environment" / name).exists()), None)
    dockerfile = folder / "environment" / "Dockerfile"
    last_stage = re.split(r"(?im)^\s*FROM\s", _text(dockerfile))[-1] if dockerfile.exists() else ""
    users = [*re.findall(r"(?im)^\s*USER\s+(\S+)", last_stage)[-1:], *(phase.user for phase in phases)]
    from_host = [_FROM_HOST.fullmatch(value) for value in (environment.env | verifier.env).values()]
    needed = [found[1] for found in from_host if found and found[2] is None]
    features = {
        f"several containers, or other Compose settings (environment/{compose})": compose,
        "several steps (steps)": settings.steps,
        "a verifier in a container of its own (verifier.environment_mode)": (
            verifier.environment_mode == "separate" or verifier.environment is not None
        ),
        "commands before the verifier (verifier.collect)": verifier.collect,
        f"the system {environment.os} (environment.os)": environment.os.lower() != "linux",
        "a GPU or TPU (environment.gpus, environment.tpu)": environment.gpus or environment.tpu,
        "MCP servers (environment.mcp_servers)": environment.mcp_servers,
        "a service that starts with the container (environment.healthcheck, ENTRYPOINT)": (
            environment.healthcheck or re.search(r"(?im)^\s*ENTRYPOINT\s+(?!\[\s*\])\S", last_stage)
        ),
        "a list of allowed hosts (environment.network_mode)": environment.network == "allowlist",
        "a network that changes between the agent and the verifier (network_mode)": any(
            phase.network_mode not in (None, environment.network) for phase in phases
        ),
        "a user other than root (agent.user, verifier.user, USER)": any(user not in _ROOT for user in users),
        f"this machine's variables ({', '.join(needed)})": needed,
    }
    return (feature for feature, is_used in features.items() if is_used)


def _variables(given: dict[str, str]) -> dict[str, str]:
    """One that would come from this machine, where the keys are, takes its default."""
    return {name: found[2] if (found := _FROM_HOST.fullmatch(value)) else value for name, value in given.items()}


def _context(folder: Path, environment: _Environment, attachments: Attachments) -> Folder:
    """As in Harbor, a ready image comes before a Dockerfile, and with no Dockerfile it gets the folder's files."""
    has_dockerfile = (folder / "environment" / "Dockerfile").exists()
    if not environment.docker_image:
        if not has_dockerfile:
            raise ConfigError(f"{folder}: there is no environment/Dockerfile. Add one, or name a docker_image.")
        return attachments.listed(["environment/."], folder, str(folder))
    recipe, files = f"FROM {environment.docker_image}\n", Folder()
    if not has_dockerfile and any(folder.glob("environment/*")):
        files = attachments.listed(["environment"], folder, str(folder))
        recipe += f"COPY {msgspec.json.encode(['environment', environment.workdir or '.']).decode()}\n"
    return files | {"Dockerfile": recipe.encode()}


def _megabytes(size: str, folder: Path) -> int:
    """Older tasks give a size as text, such as 2G."""
    if not size:
        return 0
    found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([KMG])\s*", size.upper())
    if not found:
        raise ConfigError(f"{folder / 'task.toml'}: {size!r} is not a size, such as 512M or 2G.")
    return int(float(found[1]) * {"K": 1 / 1024, "M": 1, "G": 1024}[found[2]])
