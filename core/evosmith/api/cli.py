"""The CLI shell. Every command comes from a plugin."""

import argparse
import inspect
import os
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from types import FrameType

from evosmith.config.registry import Registry
from evosmith.spec.errors import EvosmithError, Stopped
from evosmith.store.reading import DEFAULT_STORE


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser(registry := Registry())
    args = parser.parse_args(argv)
    if args.command is None:
        parser.print_help()
        return 0
    # A scheduler that ends a job gets the same clean stop as Ctrl-C.
    before = signal.signal(signal.SIGTERM, _interrupt)
    try:
        code: int = registry.find("command", args.command, "evosmith").value().execute(args)
        sys.stdout.flush()
    except EvosmithError as error:
        message = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(error))
        print(f"evosmith: {message}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        print("evosmith: interrupted.", file=sys.stderr)
        return Stopped.exit_code
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    finally:
        signal.signal(signal.SIGTERM, before)
    return code


def _interrupt(_: int, frame: FrameType | None) -> None:
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)


def _parser(registry: Registry) -> argparse.ArgumentParser:
    # These two are accepted before and after the command, so only the outer parser has defaults.
    shared = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    outer = argparse.ArgumentParser(
        prog="evosmith", description="Make an LLM agent better at your tasks, and see whether it really helped."
    )
    for parser in (shared, outer):
        parser.add_argument("--store", type=Path, metavar="DIR", help=f"where runs are kept (default: {DEFAULT_STORE})")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")
    outer.set_defaults(store=DEFAULT_STORE)
    outer.add_argument("--version", action="version", version=f"evosmith {version('evosmith')}")
    commands = outer.add_subparsers(dest="command", metavar="COMMAND")
    for name, command in {o.name: o.value for o in registry if o.kind == "command"}.items():
        text = inspect.getdoc(command) or name
        command().configure(commands.add_parser(name, parents=[shared], help=text.splitlines()[0], description=text))
    return outer
