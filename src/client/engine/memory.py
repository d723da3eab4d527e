"""The engine's calls that compare, select and forget nodes."""

from typing import Any

from ...shared.epistemic import memory as memory
from ..api.modes import run_now
from .elements import Elements


class Memory(Elements):
    def compute_similarity_edges(self, threshold: float = 0.8) -> list[tuple[str, str, float]]:
        """Return the pairs of nodes whose vectors have a cosine of `threshold` or more. It adds no
        edges.
        """
        return self.handle.similar_pairs(threshold, property=memory.EMBEDDING)

    def get_context_view(
        self, agent_id: str, max_tokens: int = memory.DEFAULT_VIEW_TOKENS
    ) -> dict[str, Any]:
        """Return the ids around the node `agent_id`, nearest first, and the edges among them."""
        send = self.handle._link.call
        return run_now(memory.context_view(send, self.graph_name, agent_id, max_tokens, dict))

    def prune_by_lifecycle(self, max_age_secs: float = 0, min_score: float = 0) -> dict[str, int]:
        """Remove old or low-scoring nodes. A `max_age_secs` of zero means no limit on age."""
        report = self.handle.prune(max_age_secs=max_age_secs or None, min_score=min_score)
        return memory.pruned(report)

    def evict_lru(self, max_nodes: int) -> int:
        """Remove the least recently used nodes beyond `max_nodes`, and return how many that was."""
        return self.handle.evict(max_nodes).nodes_removed

    def metrics(self) -> dict[str, int]:
        return run_now(memory.metrics(self.handle._link.call, self.graph_name))
