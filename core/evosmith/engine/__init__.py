"""The loop, and what it gives to components: contexts, workspaces, the journal and the budget."""
