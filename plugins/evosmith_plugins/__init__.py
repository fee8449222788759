"""Evosmith's built-in behaviour. It uses only the public API, as any other plugin would."""
