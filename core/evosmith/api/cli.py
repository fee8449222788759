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
from typing import Any

from evosmith.config.registry import CommandRegistry, Offered, Registry
from evosmith.spec.errors import ConfigError, EvosmithError, Stopped
from evosmith.store.reading import DEFAULT_STORE


def main(argv: Sequence[str] | None = None) -> int:
    registry = CommandRegistry()
    parser = _parser(registry)
    # A scheduler that ends a job gets the same clean stop as Ctrl-C.
    before = signal.signal(signal.SIGTERM, _interrupt)
    try:
        args = parser.parse_args(argv)
        if args.command is None:
            parser.print_help()
            return 0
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


class _CommandParser(argparse.ArgumentParser):
    """Asks a command for its arguments only once it has been chosen, so that a broken one stops no other."""

    offered: Offered | None = None

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        offered, self.offered = self.offered, None
        if offered:
            try:
                offered.value().configure(self)
            except Exception as error:
                raise ConfigError(
                    f"The command {offered.name} is broken: {type(error).__name__}: {error}. "
                    f"Mend or uninstall the plugin {offered.plugin}."
                ) from None
        return super().parse_known_args(args, namespace)


def _parser(registry: Registry) -> argparse.ArgumentParser:
    # These two are accepted before and after the command, so only the outer parser has defaults.
    shared = _CommandParser(add_help=False, argument_default=argparse.SUPPRESS)
    outer = argparse.ArgumentParser(
        prog="evosmith", description="Make an LLM agent better at your tasks, and see whether it really helped."
    )
    for parser in (shared, outer):
        parser.add_argument("--store", type=Path, metavar="DIR", help=f"where runs are kept (default: {DEFAULT_STORE})")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")
    outer.set_defaults(store=DEFAULT_STORE)
    outer.add_argument("--version", action="version", version=f"evosmith {version('evosmith')}")
    commands = outer.add_subparsers(dest="command", metavar="COMMAND", parser_class=_CommandParser)
    for name, offered in {each.name: each for each in registry if each.kind == "command"}.items():
        text = inspect.getdoc(offered.value) or name
        summary = text.splitlines()[0].replace("%", "%%")
        commands.add_parser(name, parents=[shared], help=summary, description=text).offered = offered
    return outer
