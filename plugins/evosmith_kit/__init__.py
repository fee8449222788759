"""What a component is written with."""
