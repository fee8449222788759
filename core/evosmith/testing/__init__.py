"""Help for testing components without a real model."""

from evosmith.testing.conformance import Check, conformance
from evosmith.testing.scripted import Rule, Scripted, improvise, tool_call

__all__ = ["Check", "Rule", "Scripted", "conformance", "improvise", "tool_call"]
