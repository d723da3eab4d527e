"""Connects the hosts of coding agents, such as Claude Code, to a repository's project.

`epigraph setup` runs `installation`, which edits a host's config (`config`) and git's pre-commit
hook (`guard_setup`). The host then runs `relay` for each hook, which hands it to `server`, where
`hooks` answers it. Git runs `guard`.
"""
