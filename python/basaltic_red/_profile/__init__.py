"""Profiles: presenting them, and the rules and contracts that they suggest."""
