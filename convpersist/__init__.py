"""Keeps coding agents' conversations as Markdown in the repository."""

__version__ = "0.1.0"
