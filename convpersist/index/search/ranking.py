"""Ranks units by words, by meaning, or by both."""

from __future__ import annotations

import heapq
import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from convpersist.index.search.keyword import Matches
from convpersist.index.search.query import Query
from convpersist.index.search.table import Unit

# A cosine's worth in BM25 points. The two are added for each passage, so that one passage has to satisfy both.
_MEANING_WEIGHT = 20.0
# Below this a passage is only the nearest one, and not near.
_RELATED = 0.26
_RELATED_TO_GIBBERISH = 0.6
_CANDIDATES = 100
_PEERS = 5


class Meaning(NamedTuple):
    cosines: Mapping[int, Any]  # by unit, an array with one for each embedded passage
    is_gibberish: bool


class Ranked(NamedTuple):
    unit: Unit
    score: float
    passages: dict[int, float]  # the matching ones, by number


def rank(
    connection: sqlite3.Connection,
    query: Query,
    units: dict[int, Unit],
    owners: Mapping[str, str],
    meaning: Meaning | None,
    *,
    by_words: bool,
    limit: int,
) -> list[Ranked]:
    """`owners` has the conversations that may be found, each with a name that a handoff and its transcript share."""
    matches = Matches(connection, query, units)
    # An exclusion rules out the whole conversation, whichever of its files holds the word.
    barred = {owners.get(units[unit].id) for unit in matches.excluded} | {None}
    allowed = {id for id, unit in units.items() if owners.get(unit.id) not in barred}
    if matches.required is not None:
        allowed &= matches.required
    count = max(_CANDIDATES, limit * 4)
    worded = allowed & matches.units if by_words else set()
    candidates = matches.best(worded, count)
    cosines = meaning.cosines if meaning else {}
    least = _RELATED_TO_GIBBERISH if meaning and meaning.is_gibberish and not matches.units else _RELATED
    peaks = [(float(cosines[unit].max()), units[unit].key, unit) for unit in allowed & cosines.keys()]
    candidates |= {unit for peak, _, unit in heapq.nlargest(count // 2, peaks) if peak >= least}
    scores = matches.passages(candidates & worded) if worded else {}
    ranked, plain = [], {}
    for unit in candidates:
        passages, whole = scores.get(unit, {}), matches.whole[unit] if unit in worded else 0.0
        plain[unit] = whole + max(passages.values(), default=0)
        if unit in cosines:
            passages = _joined(passages, cosines[unit].tolist(), least)
        ranked.append(Ranked(units[unit], whole + max(passages.values(), default=0), passages or {0: 0.0}))
    return _made_fair(ranked, plain, cosines) if cosines else ranked


def _joined(by_words: dict[int, float], cosines: Sequence[float], least: float) -> dict[int, float]:
    # Noise has no vector, and counts as of middling relevance to its file.
    usual = sum(cosines) / len(cosines)
    near = {number: 0.0 for number, cosine in enumerate(cosines) if cosine >= least}
    return {
        number: score + _MEANING_WEIGHT * max(cosines[number] if number < len(cosines) else usual, 0)
        for number, score in (near | by_words).items()
    }


def _made_fair(ranked: list[Ranked], plain: dict[int, float], embedded: Mapping[int, Any]) -> list[Ranked]:
    """A unit without vectors gains what those with the most similar keyword scores gained from theirs."""
    gains = [(plain[r.unit.unit], r.score - plain[r.unit.unit]) for r in ranked if r.unit.unit in embedded]

    def fair(found: Ranked) -> Ranked:
        peers = heapq.nsmallest(_PEERS, gains, key=lambda gain: abs(gain[0] - found.score))
        return found._replace(score=found.score + sum(gain for _, gain in peers) / max(len(peers), 1))

    return [found if found.unit.unit in embedded else fair(found) for found in ranked]
