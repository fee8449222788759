"""Acting in a world for many steps, and remembering how that went."""
