"""The embedding worker's entry point. Its arguments are the model and the number of threads."""

import sys
from functools import cache

from ....concurrency.worker import serve
from .transformer import Model

load = cache(Model)  # on the first call, so that a failure reaches the caller as an error
serve(lambda job: load(sys.argv[1], int(sys.argv[2])).encode(*job), tuple[list[str], bool, bool])
