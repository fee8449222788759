"""Judges: what an answer is worth."""

from evosmith import Offer, hookimpl
from evosmith_plugins.judges.checker import Checker
from evosmith_plugins.judges.reference import Contains, Exact, Match, Numeric, Regex


@hookimpl
def evosmith_judges() -> Offer:
    return {"match": Match, "exact": Exact, "numeric": Numeric, "contains": Contains, "regex": Regex, "python": Checker}
