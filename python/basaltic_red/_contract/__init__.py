"""Contracts: one file says what may enter a lake, and one call keeps it so."""

from .contract import load_contract

__all__ = ["load_contract"]
