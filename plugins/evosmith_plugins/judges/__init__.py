"""Judges: what an answer is worth."""

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_judges() -> Offer:
    from evosmith_plugins.judges.checker import Checker
    from evosmith_plugins.judges.choices import Choice
    from evosmith_plugins.judges.command import HarborVerifier, ShellCommand
    from evosmith_plugins.judges.fields import Fields
    from evosmith_plugins.judges.mathematics import Math
    from evosmith_plugins.judges.numeric import Numeric
    from evosmith_plugins.judges.overlap import F1, Gaia
    from evosmith_plugins.judges.reaction import Reaction
    from evosmith_plugins.judges.reference import Contains, Exact, Match, Regex
    from evosmith_plugins.judges.rubric import Rubric
    from evosmith_plugins.judges.sql import Sql
    from evosmith_plugins.judges.unit_tests import UnitTests

    return {
        "match": Match,
        "exact": Exact,
        "numeric": Numeric,
        "contains": Contains,
        "regex": Regex,
        "f1": F1,
        "gaia": Gaia,
        "math": Math,
        "choice": Choice,
        "json": Fields,
        "sql": Sql,
        "tests": UnitTests,
        "rubric": Rubric,
        "python": Checker,
        "reaction": Reaction,
        "command": ShellCommand,
        "harbor": HarborVerifier,
    }
