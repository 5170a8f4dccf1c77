"""Markdown to model and back."""
