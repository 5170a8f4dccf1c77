"""pi's logs: `~/.pi/agent/sessions/<folder>/<time>_<session id>.jsonl`."""

from __future__ import annotations

from functools import partial

from convpersist.agents.pi import store, tree

find = partial(store.find, "pi")
locate = partial(store.locate, "pi")
at = partial(store.at, "pi")
read = tree.read
