"""What a run learned, as a patch against the user's own skills and instructions."""
