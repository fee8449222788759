"""A memory of examples: the form of their answers, how it is stored, and how an agent answers with it."""
