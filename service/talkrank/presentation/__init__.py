"""A result as format-neutral tables and sentences."""
