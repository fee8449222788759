"""Talking to models: writing prompts that fit, and reading replies as they really come."""
