"""What learners and gates share: reading attempts, proposing changes, and trying them."""
