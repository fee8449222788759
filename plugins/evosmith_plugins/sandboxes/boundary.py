"""What all sandboxes share: calls to the host, the check on file names, and the errors that end a session."""

from typing import Any

from evosmith import EvosmithError, HostFunctions, Limits, Mistake, Observation, settle


async def call_host(functions: HostFunctions, name: str, args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    """`{"value": ...}`, or `{"error": ...}` for a bad call. An outage is not the caller's error, and is raised."""
    try:
        return {"value": await settle(functions[name](*args, **kwargs))}
    except Mistake as mistake:
        return {"error": str(mistake)}
    except EvosmithError:
        raise
    except Exception as error:
        return {"error": f"{name}: {type(error).__name__}: {error}"}


def is_inside(name: str) -> bool:
    """Whether a file's name stays within the working folder."""
    parts = set(name.split("/"))
    return bool(parts - {"", "."}) and not name.startswith("/") and ".." not in parts and "\0" not in name


def interpreter_died() -> Observation:
    return Observation(
        error="The interpreter died, and its variables are lost, with this step's changes to files.", ended=True
    )


def timed_out(limits: Limits) -> Observation:
    return Observation(
        error=f"TimeoutError: the code ran for more than {limits.seconds:g} seconds. "
        "Its variables are lost, with this step's changes to files.",
        ended=True,
    )


def too_much(problem: str) -> Observation:
    return Observation(error=f"OSError: the step was undone, as {problem}. Its variables are lost.", ended=True)


def links_left_out(names: list[str]) -> str:
    """A line for the step's output."""
    return f"\n[A link that leads out of the working folder is not kept: {', '.join(names):.200}]\n"
