"""User-facing text: the message catalog, and diagnostics that are formatted last."""
