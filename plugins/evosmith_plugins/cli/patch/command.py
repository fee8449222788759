"""The `patch` command."""

import os
import shlex
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from attrs import frozen

import evosmith
from evosmith import Archive, ConfigError
from evosmith_plugins.cli.arguments import add_run
from evosmith_plugins.cli.closing import conclusion, next_steps
from evosmith_plugins.cli.export.command import measured
from evosmith_plugins.cli.folders import first_few, write_files
from evosmith_plugins.cli.output import count, safe, say, say_json
from evosmith_plugins.cli.patch.changes import Changes, FileChange
from evosmith_plugins.cli.patch.diffs import file_diff
from evosmith_plugins.cli.patch.evidence import Evidence, evidence_in
from evosmith_plugins.cli.patch.own_files import OwnFiles

WIDTH = 110


@frozen
class Patch:
    """Write what a run learned as a patch against your own skills and instructions. It changes none of them."""

    def configure(self, parser: ArgumentParser) -> None:
        add_run(parser)
        parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
        parser.add_argument("--force", action="store_true", help="replace FILE if it is there")

    def execute(self, args: Namespace) -> int:
        with evosmith.open_run(args.run, args.store) as run:
            seed, summary = run.seed(args.seed), evosmith.summarise(run)
            changes = _changes(run, seed)
            evidence, earlier = evidence_in(run, seed, changes.learned), run.fact("carried_on_from")
        root = _root(changes.files)
        score = changes.measured if summary.test.after is None else f"{changes.measured} {conclusion(summary)}"
        place = "" if root == Path.cwd().resolve() else f" in {root}"
        how = f"Apply it{place} with `git apply FILE`, or with `patch -p1 < FILE`. Both pass over these comments."
        patch = b""
        if changes.files:
            patch = _comment([score, *changes.notes, how]) + _diffs(changes.files, root, evidence, earlier)
        if args.output and patch:
            write_files(args.output.parent, {args.output.name: patch}, args.force)

        paths = [change.path.relative_to(root).as_posix() for change in changes.files]
        if args.json:
            shown = {name for change in changes.files for name in change.assets}
            found = {"run": summary.run, "test": summary.test, "folder": str(root), "files": paths}
            found |= {"evidence": [each for each in evidence if each.asset in shown], "notes": changes.notes}
            say_json(evosmith.to_data(found) | {"patch": patch.decode(errors="replace")})
        elif not patch:
            why = "" if changes.notes else f" The run {summary.run} changed none of your files, and added nothing."
            print(safe("\n\n".join([f"There is no patch.{why}", *changes.notes])), file=sys.stderr)
        elif args.output:
            say(_describe(args.output, paths, root, [score, *changes.notes]))
        elif sys.stdout.isatty():
            say(patch.decode(errors="replace").replace("\r\n", "\n").rstrip("\n"))
        else:
            sys.stdout.buffer.write(patch)
            print(*map(safe, changes.notes), sep="\n", end="\n" if changes.notes else "", file=sys.stderr)
        return 0


def _changes(run: Archive, seed: int) -> Changes:
    own, start = OwnFiles.of(run), run.history(seed).start
    given = run.fact(f"given/{seed}")
    if given is None:
        given = {asset.name: asset.digest for asset in start}
    patterns = run.fact("config")["locked"]
    locked = frozenset(name for name in given for each in patterns if name == each or fnmatchcase(name, each))
    try:
        return Changes(own, start, run.library(seed), given, measured(run), locked)
    except OSError as error:
        raise ConfigError(f"{error.filename} cannot be read: {error.strerror}. Allow that, and try again.") from None


def _root(files: Sequence[FileChange]) -> Path:
    """The folder that the paths start from: the working folder, if it holds them all."""
    here = Path.cwd().resolve()
    if all(change.path.is_relative_to(here) for change in files):
        return here
    shared = Path(os.path.commonpath([change.path.parent for change in files]))
    return next(folder for folder in (shared, *shared.parents) if folder.is_dir())


def _diffs(files: Sequence[FileChange], root: Path, evidence: Sequence[Evidence], earlier: str | None) -> bytes:
    """Each asset's evidence stands before the first file that holds it."""
    parts, explained = [], set[str]()
    for change in files:
        path = change.path.relative_to(root).as_posix()
        if names := [name for name in change.assets if name not in explained]:
            explained.update(names)
            paragraphs = [text for each in evidence if each.asset in names for text in _explain(each)]
            if earlier:
                paragraphs.append(f"Any edit that is not explained here is from the earlier run, {earlier}.")
            parts.append(b"\n" + _comment([f"==== {path} ====", *paragraphs]))
        parts.append(file_diff(path, change.old, change.new))
    return b"".join(parts)


def _explain(evidence: Evidence) -> list[str]:
    heading = f"Round {evidence.round}"
    if evidence.failures:
        heading += f", after failures on {', '.join(first_few(list(evidence.failures), 12))}"
    reasons = "\n".join(f"- {line}" for line in evidence.why.splitlines() if line.strip())
    trials = "\n".join(f"- {gate}: {reason}" for gate, reason in evidence.trials.items())
    checks = f"The checks before that round's revision was kept:\n{trials}" if trials else "It was kept with no check."
    return [f"{heading}. The learner's reasons:\n{reasons}", checks]


def _comment(paragraphs: Iterable[str]) -> bytes:
    """Every line starts with `#`, so nothing that a model wrote can pass for a part of the diff."""
    lines: list[str] = []
    for paragraph in paragraphs:
        for line in safe(paragraph).splitlines():
            indent = "  " if line.startswith("- ") else ""
            lines += textwrap.wrap(
                line, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
            )
        lines.append("")
    return "".join(f"# {line}".rstrip() + "\n" for line in lines).encode()


def _describe(output: Path, paths: Sequence[str], root: Path, remarks: Sequence[str]) -> str:
    files = "\n".join(f"  {path}" for path in first_few(list(paths)))
    wrote = f"Wrote {output}, a patch of {count(len(paths), 'file')}. None of yours has been changed.\n{files}"
    name = shlex.quote(str(output))
    apply = f"git apply {name}"
    if root != Path.cwd().resolve():
        apply = f"git -C {shlex.quote(str(root))} apply {shlex.quote(str(output.absolute()))}"
    steps = [(f"less {name}", "read each edit, with its evidence"), (apply, "apply it")]
    return "\n\n".join([wrote, *remarks, next_steps(steps)])
