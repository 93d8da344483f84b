"""Makes a contract of a file in the Open Data Contract Standard, version 3."""

from .importing import import_contract

__all__ = ["import_contract"]
