"""Checks that the hooks, the MCP server and the commit guard of a project are still in place."""

import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path

from ...shared.errors import InvalidRequest
from ..hosts import config
from ..hosts.guard_setup import guard_script, plan_guard
from ..hosts.installation import config_root
from ..hosts.known import HOSTS
from ..hosts.project import Checkout, read_record, user_record_file
from .finding import Finding

_OLD_RECORD = "epigraph-agents.json"


def check_hooks(folder: Path) -> Iterator[Finding]:
    """Compare the files of a folder's project with those that `epigraph setup` would write."""
    checkout = Checkout.find(folder)
    try:
        own, user = checkout.read_record().hosts, read_record(user_record_file()).hosts
        for host in HOSTS:
            yield from _old_entries(checkout, host)
            if host in user:
                yield from _host(host, None, f"epigraph setup {host} --user")
            elif host in own:
                yield from _host(host, config_root(checkout, host), f"epigraph setup {host}")
        if checkout.git_dir and own and guard_script(checkout).exists():
            yield from _guard(checkout, next(iter(own)))
        elif checkout.git_dir and not own and (checkout.git_dir / _OLD_RECORD).exists():
            problem = "this repository was set up by an earlier release, so its guard does nothing"
            yield Finding("guard", problem, "run `epigraph setup` again for each host")
    except InvalidRequest as error:
        yield Finding("hooks", str(error), "correct that file, and run `epigraph setup` again")


def _old_entries(checkout: Checkout, host: str) -> Iterator[Finding]:
    for file, text in config.shared_files_without_ours(host, checkout.root).items():
        if "epigraph.apps.hosts" in config.read(file) and text != config.read(file):
            yield Finding(
                "hooks",
                f"{file} has the hooks of an earlier release, which do nothing",
                f"run `epigraph setup {host}`, with the --team and --agent that you gave before",
            )
    if settings := config.outdated_user_hooks(host):
        yield Finding(
            "hooks",
            f"{settings} has the hooks of an earlier release, which do nothing",
            f"run `epigraph setup {host} --user`, adding --remove to set up single projects only",
        )


def _host(host: str, root: Path | None, command: str) -> Iterator[Finding]:
    files = config.host_files(host, root, install=True)
    stale = [file for file, text in files.items() if text != config.read(file)]
    for file in stale:
        problem = f"the entries for {host} in {file} are missing, or are for another installation"
        yield Finding("hooks", problem, f"run `{command}`")
    if stale:
        return
    for file, text in files.items():
        if re.search(r'"disableAllHooks"\s*:\s*true', text):
            yield Finding(
                "hooks", f"{file} turns all hooks off", "remove `disableAllHooks` from it"
            )
    if host == "codex":
        yield from _codex_trust(*files)


def _codex_trust(settings: Path, hooks: Path) -> Iterator[Finding]:
    """Check that the user has approved our hooks in Codex.

    Codex records each approval under a key that starts with the hook's file.
    """
    state = tomllib.loads(config.read(settings).lstrip("\ufeff")).get("hooks", {}).get("state", {})
    if not any(key.startswith(str(hooks)) and "trusted_hash" in it for key, it in state.items()):
        problem = "Codex runs no hook until you approve it"
        yield Finding("hooks", problem, "start codex, and approve Epigraph's hooks under /hooks")


def _guard(checkout: Checkout, host: str) -> Iterator[Finding]:
    plan = plan_guard(checkout, install=True)
    if plan.problem:
        yield Finding("guard", f"the commit guard does not work: {plan.problem}", plan.remedy)
    for file, text in plan.files.items():
        if text != config.read(file):
            problem = f"the commit guard is missing from {file}, or is for another installation"
            yield Finding("guard", problem, f"run `epigraph setup {host}`")
        elif file.name.startswith("pre-commit") and config.must_be_executable(file):
            problem = f"the commit guard does not work: git ignores {file}, as it cannot be run"
            yield Finding("guard", problem, f"run `chmod +x {shlex.quote(str(file))}`")
