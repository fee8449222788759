"""What the methods' learners share: reading attempts, and writing, checking and changing tools."""
