"""Calls into the native library: their messages, their event loop, and the executor's part."""

from .call import Call

__all__ = ["Call"]
