"""Folders, git, locks and atomic writes."""
