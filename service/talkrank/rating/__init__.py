"""Rating models and metrics on arrays, independent of sheets, settings and titles."""
