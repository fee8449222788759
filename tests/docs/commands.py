"""Checks the `evosmith` commands that a page shows against the real commands' parsers."""

import argparse
import re
import shlex
from functools import cache
from itertools import takewhile

import evosmith

SHELL = re.compile(r"^```(?:sh|bash|shell)\n(.*?)^```", re.DOTALL | re.MULTILINE)
IN_PROSE = re.compile(r"`evosmith ([a-z]+)([^`]*)`")


class Parser(argparse.ArgumentParser):
    def error(self, message):
        raise AssertionError(f"{self.prog}: {message}")


@cache
def parsers():
    found = {}
    for offered in evosmith.Registry():
        if offered.kind == "command":
            parser = found[offered.name] = Parser(f"evosmith {offered.name}", allow_abbrev=False)
            parser.add_argument("--store")
            parser.add_argument("--json", action="store_true")
            offered.value().configure(parser)
    return found


def check_commands(page):
    for block in SHELL.findall(page):
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("evosmith "):
                _check_line(line)
    for command, rest in IN_PROSE.findall(page):  # These are often partial, so only their names are checked.
        usage = _parser_of(command).format_help()
        for flag in re.findall(r"(?<!\S)--?[a-z][\w-]*", rest):
            assert re.search(rf"(?<![\w-]){flag}(?![\w-])", usage), f"evosmith {command} has no {flag}"


def _parser_of(command):
    assert command in parsers(), f"evosmith has no command {command}"
    return parsers()[command]


def _check_line(line):
    _, command, *words = shlex.split(line, comments=True)
    words = list(takewhile(lambda word: word not in ("|", ">", "<", "&&"), words))
    arguments = _parser_of(command).parse_args(words)
    preset = getattr(arguments, "preset", None)
    overrides = dict(map(evosmith.parse_assignment, getattr(arguments, "set", [])))
    if not (preset or overrides):
        return
    try:
        evosmith.load_tasks({"preset": preset or "default"}, tasks=[("A", "1"), ("B", "2"), ("C", "3")], set=overrides)
    except evosmith.ConfigError as error:
        if "there is no file" not in str(error):  # The reader's own files are not here.
            raise AssertionError(f"{line}\n{error}") from None
