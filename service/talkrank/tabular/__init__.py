"""Reading files as tables, and parsing cells as scores and timestamps."""
