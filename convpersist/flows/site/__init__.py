"""A static site of conversations, which opens from disk and uses no network."""

from convpersist.flows.site.building import build

__all__ = ["build"]
