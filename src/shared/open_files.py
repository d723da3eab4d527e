"""The process's limit on open files, which servers raise to hold many connections."""

import resource


def raise_open_files_limit(wanted: int) -> int:
    """Raise the soft limit towards `wanted`, and return how many of those files it now allows."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return allowed
