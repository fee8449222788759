"""A small component of each kind. `init --plugin` copies one."""
