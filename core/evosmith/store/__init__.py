"""A run's DuckDB file: writing, reading, migrations and summaries."""
