"""The index process's entry point. Its arguments are the vectors' file and the model's name."""

import gc
import logging
import sys
from pathlib import Path

from .....shared.errors import EpigraphError
from ....concurrency.worker import serve
from ..messages import Exchange, Reply
from .answers import Index

logger = logging.getLogger(__name__)


def main() -> None:
    index = Index(Path(sys.argv[1]), sys.argv[2] or None)

    def handle(exchange: Exchange) -> Reply:
        try:
            return index.exchange(exchange)
        except EpigraphError:
            raise
        except Exception as error:
            logger.exception("the search index failed")
            raise EpigraphError("the daemon's log has the cause") from error

    gc.set_threshold(4000, 2, 10_000)  # a full collection would walk every copied graph
    serve(handle, Exchange)


main()
