"""Presents what the native library returns: tables, reports, and their text and pages."""
