"""Variants side by side. Each variant and seed is an ordinary run, and a comparison is a list of them."""
