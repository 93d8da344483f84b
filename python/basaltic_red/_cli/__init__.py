"""The ``basaltic-red`` command."""

from .commands import main

__all__ = ["main"]
