"""Attempts in another process, for an executor that can carry bytes there and back."""
