"""Scores every searched node for a query, in stages. `scores.py` runs them in this order:

1. `candidates`: how well each node matches by itself, by keywords and by meaning.
2. `signals`: what else is known of a message, such as its neighbours, its sender and its date.
3. `fusion`: one score from those signals.
4. `reranking`: a closer look at the best few, token by token.
5. `links` and `dates`: what a node gains or loses through other nodes, and through time.
6. `user_facts`: what a user's facts gain when the user asks about their own life.

`relevance` then says which nodes are about the query at all. Every figure comes from the query
and the searched nodes alone, so nothing that the caller may not read has any effect on a score.
"""
