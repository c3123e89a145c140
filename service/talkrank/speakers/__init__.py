"""Feedback for speakers: explanations, comments and report pages."""
