"""What git's pre-commit hook runs. If anything fails or takes too long, the commit goes on."""

import sys

from .guard import main

if __name__ == "__main__":
    if sys.argv[1:] != ["git"]:
        sys.exit("epigraph: this hook is out of date: run `epigraph setup` for the host again")
    sys.exit(main())
