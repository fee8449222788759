"""Writing, checking and changing tools."""
