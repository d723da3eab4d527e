import os
import sys

from ....concurrency.worker import serve
from .messages import Exchange

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # training must leave the other cores free
sys.setswitchinterval(0.0002)  # and must give up the GIL quickly when a request arrives

from .classifier import Spaces  # noqa: E402  (NumPy reads the variable when it is loaded)

serve(Spaces().exchange, Exchange)
