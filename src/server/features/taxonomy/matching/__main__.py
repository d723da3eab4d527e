import os
import sys

from ....concurrency.worker import serve
from .messages import Exchange

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # a fit must leave the other cores to the callers
sys.setswitchinterval(0.0002)  # and the GIL to a question

from .spaces import Spaces  # noqa: E402  (numpy reads that variable as it loads)

serve(Spaces().exchange, Exchange)
