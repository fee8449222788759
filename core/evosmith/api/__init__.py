"""What users call: running, resuming, comparing and solving, and the shell of the CLI."""
