"""`Store`, the Python API. Each method mirrors a command, and loads its flow only when it is called."""

from convpersist.store.chats import Chats
from convpersist.store.handoffs import Handoffs
from convpersist.store.keeping import Keeping
from convpersist.store.queries import Queries
from convpersist.store.threads import Threads


class Store(Handoffs, Queries, Chats, Threads, Keeping):
    """The conversations of the repository around `path`.

    It holds nothing open, sees what other processes write, and may be shared between threads. An expected failure
    raises `ConvpersistError`. An `id` is an id, any unique part of one, a path, or an agent's session id.
    """
