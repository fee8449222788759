from argparse import ArgumentParser, Namespace

from attrs import frozen

from evosmith import Offer, hookimpl, open_run


@frozen
class Count:
    """Count a run's assets."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", nargs="?")

    def execute(self, args: Namespace) -> int:
        with open_run(args.run, args.store) as run:
            print(len(run.library()))
        return 0


@hookimpl
def evosmith_commands() -> Offer:
    return {"example": Count}
