"""What a run was made with, in words: its models, its tasks and its judges."""

from typing import Any

from evosmith import Archive
from evosmith_plugins.cli.output import listed

MOST_FILES = 4


def models(run: Archive) -> str:
    config = run.fact("config")
    roles = [f"{_name(model)} as {role}" for role, model in config["models"].items()]
    return ", with ".join(filter(None, [_name(config["model"]), listed(roles)]))


def task_source(run: Archive) -> str:
    loader, logs = run.fact("config")["tasks"], run.fact("config").get("logs")
    if logs and (logs.get("as_tasks") or not run.sql("FROM tasks WHERE split = ? LIMIT 1", [run.graded_split])):
        return "the agent's logs"
    if loader.get("use") != "files":
        return f"the loader {loader['use']}" if "use" in loader else "a loader written in Python"
    if isinstance(loader["files"], dict):  # A long list is recorded by its length and digest.
        return f"{loader['files']['items']:,} files"
    names = [_file_name(file) for file in loader["files"]]
    if len(names) > MOST_FILES:
        names[MOST_FILES - 1 :] = [f"{len(names) - MOST_FILES + 1} more files"]
    if loader.get("huggingface"):
        names.append(f"the data set {loader['huggingface']['name']}")
    if loader.get("for_each"):
        names.append(f"the paths that fit {loader['for_each']}")
    return listed(names) or "rows given in the config, or from Python"


def grader(run: Archive) -> str:
    return _judge_name(run.fact("config")["grader"])


def own_judge(run: Archive) -> str | None:
    """The judge that scores a method's training attempts, if that is not the grader of the test."""
    config = run.fact("config")
    return None if config["judge"] == config["grader"] else _judge_name(config["judge"])


def is_graded_by_a_model(run: Archive) -> bool:
    # A judge's calls have the place SEED/judge/ATTEMPT/...
    query = (
        "SELECT 1 FROM effects JOIN results ON split_part(place, '/', 3) = attempt "
        "WHERE kind = 'model' AND split_part(place, '/', 2) = 'judge' AND stage = 'after' LIMIT 1"
    )
    return bool(run.sql(query))


def has_outside_agent(run: Archive) -> bool:
    """Its steps are its own account, with no call behind them. A few attempts are enough to tell."""
    query = (
        "SELECT 1 FROM (SELECT unnest(value -> '$.steps[*]') AS step FROM ("
        "FROM attempts WHERE task NOT IN (SELECT key FROM tasks WHERE split = 'logs') LIMIT 20)) "
        "WHERE (step ->> 'kind') = 'model' AND (step ->> '$.usage.calls') = '0' "
        "AND (step ->> '$.usage.input_tokens') = '0' LIMIT 1"
    )
    return bool(run.sql(query))


def _name(model: dict[str, Any]) -> str:
    return str(model.get("name") or model.get("use") or "a model written in Python")


def _judge_name(judge: dict[str, Any]) -> str:
    return str(judge.get("use", "a judge written in Python"))


def _file_name(file: Any) -> str:
    return str(file.get("file") or file.get("folder")) if isinstance(file, dict) else str(file)
