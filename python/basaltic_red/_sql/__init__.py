"""Runs a query on DuckDB, with a view in the place of each path."""
