"""The checks that `epigraph doctor` runs. None of them starts a daemon or repairs anything."""
