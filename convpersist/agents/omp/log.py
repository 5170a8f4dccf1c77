"""oh-my-pi's logs, which hold pi's records under `~/.omp/agent/sessions`."""

from __future__ import annotations

from functools import partial

from convpersist.agents.pi import store, tree

find = partial(store.find, "omp")
locate = partial(store.locate, "omp")
at = partial(store.at, "omp")
read = tree.read
