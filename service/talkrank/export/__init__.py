"""Render a board for a terminal, a file or a browser."""
