"""The agent's loop, and the opening of its conversation."""
