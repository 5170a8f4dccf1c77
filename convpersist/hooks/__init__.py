"""The front door for hooks."""
