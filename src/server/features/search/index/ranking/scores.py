"""Runs the stages of ranking for one query."""

from functools import cached_property

import numpy as np

from ......shared.contracts.search import Coverage, Query
from ...protocol import CallerRequest
from .. import wording
from ..columns import Array
from ..corpus import Corpus
from . import dates, fusion, links, relevance, user_facts
from .candidates import KeywordMatch, match_vectors
from .reranking import RERANKED, TokenMatch, put_updates_first, rerank
from .signals import Messages, Signals

_SENDER_BONUS = 0.25  # for a node, other than a message, whose `sender` the query names
_USER_BONUS = 0.1  # for a fact about the user, if the query is in the first person


class Scores:
    """A score for each row of a scope's selection. Zero is no match."""

    def __init__(
        self, corpus: Corpus, caller: CallerRequest, query: Query, wanted: int, mask: Array | None
    ) -> None:
        """The best `wanted` scores are exact. `mask` is false for rows that a filter rules out."""
        self._corpus, self._caller, self._query, self._mask = corpus, caller, query, mask
        self.selection = selection = corpus.selection(caller.scope)
        self.now = caller.now
        self.messages = Messages.of(selection)
        self.coverage = Coverage(
            ["keywords"] if query.text else [], 0, [], caller.notes, caller.missing
        )
        self.keywords = keywords = KeywordMatch(corpus, selection, query, caller.period)
        self.terms = keywords.terms
        self.cues = wording.cues_of(query.text, self.terms, caller.period)
        self._lifted = np.zeros(0, np.intp)  # rows that are relevant however little they match

        # Estimates will do for the worse cosines, unless something may lift those to the top.
        is_exact = mask is not None or query.subtree or caller.period or len(self.messages)
        is_hybrid = self.terms and (caller.encoding or query.vector)
        bonuses = keywords.scores * fusion.KEYWORDS_WEIGHT if is_hybrid else None
        exact_count = None if is_exact else max(wanted, RERANKED if caller.encoding else 0)
        self.vectors = match_vectors(corpus, caller, query, self.coverage, exact_count, bonuses)

        if self.vectors:
            self.values = fusion.fuse_nodes(keywords.scores if self.terms else None, self.vectors)
        else:
            self.values = keywords.scores.copy()
        self._named_time = caller.period and dates.settle_year(
            caller.period, self.cues, selection, self.values, self.now
        )
        self.is_listing = False
        """Whether the scores list a period or the user's facts, whatever words those have."""
        if (listing := self._listing()) is not None:
            self.values, self.is_listing = listing, True
            return
        self._fuse_messages()
        self._rerank()
        # The X of "before X" is the best fact, until its predecessor is made to match as well.
        is_anchor = selection.have(wording.FACT) if self.cues.direction else None
        anchors = self._lifted if is_anchor is None else selection.best(self.values * is_anchor, 1)
        self._follow_links()
        self._weigh_time(anchors)
        self._favour_user_facts()

    def is_relevant(self, rows: Array) -> Array:
        """Returns whether each row is about the query, and not merely the nearest thing to it."""
        if self.is_listing:
            return np.ones(len(rows), bool)
        if not self._is_on_topic:
            return np.isin(rows, self._lifted)
        if len(self.selection.successors[0]) or len(self.selection.continuations[0]):
            relevant = self._relevance_through_links[rows]
        else:
            relevant = relevance.are_relevant(rows, self.keywords, self.vectors, self._is_personal)
        return relevant | np.isin(rows, self._lifted) if len(self._lifted) else relevant

    @cached_property
    def message_signals(self) -> Signals:
        """All the signals of the selection's messages, except those of their tokens."""
        messages, named = self.messages, self._named_time
        signals = messages.keyword_signals(self.keywords)
        if self.vectors:
            signals |= messages.meaning_signals(self.vectors.cosines)
        if not self._query.neighbours:
            signals = {name: signals[name] for name in ("keywords", "meaning") if name in signals}
        if named and named.is_firm:
            signals |= messages.date_signals(named)
        return signals | messages.priors(self.cues, self.keywords.named_senders)

    @cached_property
    def tokens(self) -> TokenMatch | None:
        """The matcher of the query's tokens, or None if the model has given none."""
        encoding = self._caller.encoding
        if not (self.vectors and encoding and encoding.tokens):
            return None
        return TokenMatch(self._corpus, self.selection, encoding, self.keywords, self.vectors)

    def _listing(self) -> Array | None:
        """Returns the scores for a query that asks for a timeline, or for the user's facts."""
        selection, now = self.selection, self.now
        if self._named_time and self.cues.wants_timeline:
            scores = dates.timeline(selection, self._named_time, self.cues.asks_for_changes)
        elif self.cues.wants_profile:
            scores = dates.current_facts(selection, now)
        else:
            return None
        scores[selection.continuations[0]] = 0
        return scores if scores.any() else None

    def _fuse_messages(self) -> None:
        rows = self.messages.rows
        if (named := self.keywords.named_senders) is not None:
            self.values *= 1 + _SENDER_BONUS * named
        if not (len(rows) and self.terms):
            return
        signals = self.message_signals
        is_embedded = self.vectors.selected.has_vector[rows] if self.vectors else np.False_
        if not is_embedded.all():
            self.values[rows] = fusion.fuse_messages(signals, fusion.WITH_KEYWORDS)
        if is_embedded.any():
            fused = fusion.fuse_messages(signals, fusion.WITH_VECTORS)
            self.values[rows[is_embedded]] = fused[is_embedded]

    def _rerank(self) -> None:
        if not (self.vectors and self.tokens and self.terms and len(self._candidates)):
            return
        signals = self.message_signals if len(self.messages) else {}
        rerank(
            self.values,
            self._candidates,
            self.tokens,
            self.messages,
            signals,
            self._query.neighbours,
        )
        if not (self._named_time or self.cues.order or self.cues.direction):
            put_updates_first(self.values, self._candidates, self.selection, self.vectors)

    def _follow_links(self) -> None:
        selection, scores, query = self.selection, self.values, self._query
        links.fold_continuations(selection, scores)
        if self.cues.first_person and selection.has_any(wording.FACT):
            is_own = selection.have(wording.FACT) & selection.have(wording.OF_USER)
            scores[is_own] *= 1 + _USER_BONUS
        if query.neighbours:
            links.lift_sources(selection, scores)
            if selection.has_edges:
                links.spread_to_neighbours(self._corpus, selection, scores)
        if query.subtree:
            links.add_subtree_bonuses(self._corpus, selection, scores, query.subtree)
        self._follow_successors(scores)

    def _follow_successors(self, scores: Array) -> None:
        """Prefers what holds now, unless the query is about the past."""
        query, named, now = self._query, self._named_time, self.now
        if self.cues.order or self.cues.counts:
            return  # it asks for occurrences, and one that has ended counts as much
        if self.cues.direction:
            links.match_along_successors(self.selection, scores, self.cues.direction)
        elif named and named.is_firm:
            links.put_successors_first(self.selection, scores, min(named.start, now))
        elif query.since or query.until:
            start = query.since.timestamp() if query.since else -np.inf
            links.put_successors_first(self.selection, scores, min(start, now))
        else:
            links.put_successors_first(self.selection, scores, now)

    def _weigh_time(self, anchors: Array) -> None:
        selection, scores, period = self.selection, self.values, self._caller.period
        if period and self._named_time:
            every_row = np.arange(len(selection))
            mentioning = np.zeros(len(selection), bool)
            if not period.is_relative and (words := self.keywords.date_terms):
                mentioning = np.all([self.keywords.holds(it, every_row) for it in words], axis=0)
            relevant = self.is_relevant(every_row) & (True if self._mask is None else self._mask)
            dates.prefer_period(selection, scores, self._named_time, relevant, mentioning)
        if self.cues.order:
            dates.order_occurrences(selection, scores, self.cues.order, self.now)
        elif self.cues.direction and self.is_relevant(self._candidates).any():
            self._lifted = dates.lift_nearest_in_time(
                selection, scores, anchors, self.cues.direction
            )

    def _favour_user_facts(self) -> None:
        selection, scores = self.selection, self.values
        if not self._user_facts.any():
            return
        if self.cues.wants_plans:
            self._lifted = user_facts.lift_plans(selection, scores, self.now)
        # "Where does the dog sleep?" has no "my", but its best match shows whose dog is meant.
        is_personal = self.cues.is_personal or self._user_facts[self._candidates[:1]].any()
        if not (is_personal and self._is_on_topic):
            return
        cosines = self.vectors.cosines if self.vectors else None
        allowed = np.ones(len(selection), bool) if self._mask is None else self._mask
        best = user_facts.lift_best_facts(selection, scores, cosines, allowed)
        lifted = [self._lifted, best]
        if self._query.neighbours:
            lifted.append(user_facts.lift_facts_of_names(self._corpus, selection, scores, best))
        if self.cues.direction < 0:
            lifted.append(user_facts.lift_predecessors(selection, scores, best))
        is_open_question = self.cues.is_personal and not (self.cues.order or self.cues.counts)
        if cosines is not None and is_open_question:
            lifted.append(
                user_facts.lift_background(selection, scores, cosines, self._held() & allowed)
            )
        if self.cues.asks_for_plans and not self._named_time:
            lifted.append(user_facts.lift_plans(selection, scores, self.now))
        self._lifted = np.concatenate(lifted)

    def _held(self) -> Array:
        """Returns whether each row had begun, and not ended, at the time that is asked about."""
        start, end = self.now, self.now
        if self._named_time:
            start, end = self._named_time.start, self._named_time.end
        elif self.cues.looks_back or self.cues.direction:
            start = -np.inf
        held: Array = (self.selection["time"] <= end) & (self.selection["end"] > start)
        return held

    @cached_property
    def _candidates(self) -> Array:
        """The rows that scored best before reranking, of those that a filter may pass."""
        scores = self.values if self._mask is None else self.values * self._mask
        return self.selection.best(scores, RERANKED)

    @cached_property
    def _is_personal(self) -> bool:
        """Whether the query is about the user, and facts about the user are searched."""
        return self.cues.about_user and bool(self._user_facts.any())

    @cached_property
    def _user_facts(self) -> Array:
        """Whether each row is a fact about the user. It is empty if the scope has no facts."""
        selection = self.selection
        if not selection.has_any(wording.FACT):
            return np.zeros(0, bool)
        is_own: Array = selection.have(wording.FACT) & selection.have(wording.OF_USER)
        return is_own

    @cached_property
    def _is_on_topic(self) -> bool:
        if not (self.vectors and self.vectors.by_model):
            return True
        is_personal = self._is_personal or (self.cues.is_personal and bool(self._user_facts.any()))
        return relevance.is_on_topic(self._candidates, self.keywords, self.vectors, is_personal)

    @cached_property
    def _relevance_through_links(self) -> Array:
        every_row = np.arange(len(self.selection))
        shares = relevance.are_relevant(every_row, self.keywords, self.vectors, self._is_personal)
        shares = shares.astype(np.float32)
        links.fold_continuations(self.selection, shares)
        self._follow_successors(shares)
        return shares > 0
