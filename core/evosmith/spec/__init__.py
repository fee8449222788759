"""What components and the engine exchange: values, libraries, history, events, errors, protocols and hooks."""
