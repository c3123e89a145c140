"""Prints Markdown tables in the format of docs/benchmarks.md."""

import numpy as np


def print_table(title, header, rows):
    """Print a table under `title`, flushing each of `rows` as soon as it is computed."""
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header)]:
        print("| " + " | ".join(map(str, row)) + " |")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def format_estimate(samples, digits=1):
    """Return the mean of `samples` and its standard error, with `digits` decimals."""
    samples = np.asarray(samples, float)
    return f"{samples.mean():.{digits}f} ±{samples.std(ddof=1) / np.sqrt(len(samples)):.{digits}f}"
