"""The intent graph's state that is not in any one graph."""

from typing import TYPE_CHECKING

from ....shared.folders import read_secret
from ....shared.receipts import Signer
from .policy import load_rules

if TYPE_CHECKING:
    from ...process.assembly import Shard


class Intent:
    def __init__(self, shard: "Shard") -> None:
        self.rules = load_rules(shard.settings.intent_policy)
        self.signer = Signer(read_secret(shard.settings))
