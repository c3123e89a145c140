"""Detects the schema of a form's responses, and the talks in a schedule file."""
