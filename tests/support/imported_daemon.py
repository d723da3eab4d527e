"""What the process behind `Forked` imports."""

import gc

import epigraph.apps.cli.daemon
import epigraph.server.process.daemon  # noqa: F401
from epigraph.server.process.features import load_features

from . import forking  # noqa: F401

load_features()
gc.freeze()  # or each fork's first collection would copy all these pages
