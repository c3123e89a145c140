"""The Colab notebook's steps. Each runs the command in talkrank's own Python environment.

Colab's kernel loads this package by its path, on an older Python and beside older libraries. So it
must stay valid on Python 3.12, and imports only the standard library and its own modules. The
exception is `command`, which runs in talkrank's environment.
"""

from .inputs import Colab
from .steps import Notebook

__all__ = ["Colab", "Notebook"]
