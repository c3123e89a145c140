"""Stored formats: snapshots, final prizes and the persisted state, as JSON and as cells."""
