"""From a workbook to a result. `evaluate` in evaluate.py is the one entry point."""
