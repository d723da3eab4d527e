"""The index process's entry point. Its arguments are the data folder, the model and the rules."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads would spin on cores that the daemon needs

import gc
import logging
import sys
from pathlib import Path

from msgspec import json

from .....shared.errors import EpigraphError
from ....concurrency.worker import serve
from ....runtime.search_rules import SearchRules
from ..protocol import Exchange, Reply
from .dispatch import Index

logger = logging.getLogger(__name__)


def main() -> None:
    _, folder, model, rules, memory_mb = sys.argv
    index = Index(
        Path(folder), model or None, json.decode(rules, type=SearchRules), float(memory_mb)
    )

    def handle(exchange: Exchange, *attachments: bytes) -> Reply:
        try:
            return index.exchange(exchange, attachments)
        except EpigraphError:
            raise
        except Exception as error:
            logger.exception("the search index failed")
            raise EpigraphError("the daemon's log has the cause") from error

    gc.set_threshold(100_000, 2, 10_000)  # a full collection would walk every copied graph
    serve(handle, Exchange)


main()
