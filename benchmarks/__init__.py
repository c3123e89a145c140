"""Run each from the repository's root, as `python -m benchmarks.NAME`."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does, and for every side alike
