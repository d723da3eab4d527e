"""What git's pre-commit hook runs. If anything fails or takes too long, the commit goes on."""

import sys

if __name__ == "__main__":
    if len(sys.argv) > 2:  # a host's hook that an earlier release installed
        from .outdated import hook_reply

        print(hook_reply(sys.argv[1], sys.argv[2], sys.argv[3:]), end="")
    else:
        from .guard import main

        sys.exit(main())
