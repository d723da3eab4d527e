"""Works out what `epigraph setup` changes. Nothing is written until every file has been read."""

from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from . import config
from .config import Files
from .guard_setup import GuardPlan, plan_guard
from .known import HOSTS
from .project import Checkout, HostOptions, Record, read_record, record_text, user_record_file


class Plan(NamedTuple):
    files: Files
    guard: GuardPlan | None = None


def plan_for_project(checkout: Checkout, record: Record, host: str, guard: bool) -> Plan:
    """Return the files for a host that has just been added to a record, or removed from it."""
    hosts = {*record.hosts}.union(*record.worktrees.values())
    install = host in hosts
    was_set_up = bool(record.id)
    checkout.complete(record)
    tables = record.hosts, *record.worktrees.values()
    named = {it.agent for table in tables for it in table.values() if it.agent}
    record.accounts = sorted(named.union(record.accounts))
    # A record with no hosts keeps the project's id, and so its memory, for a later setup.
    files = {checkout.record_file: record_text(record)}
    if not (hosts or was_set_up):
        files = {}
    user = read_record(user_record_file())
    if host in HOSTS:
        files |= config.shared_files_without_ours(host, checkout.root)
        if root := config_root(checkout, host):
            # With entries for the user as well, each hook would run twice.
            wanted = install and host not in user.hosts
            files |= config.host_files(host, root, wanted)
            files |= _ignore_list(checkout, host, install)
        else:
            files |= _user_files(user, host, checkout.record_file, install)
    if not (guard and checkout.common_dir):
        return Plan(files)
    planned = plan_guard(checkout, bool(hosts))
    return Plan(files | planned.files, planned)


def plan_for_user(record: Record, host: str) -> Plan:
    """Return the files for a host that has just been set up for every project, or removed."""
    files = {user_record_file(): "" if record == Record() else record_text(record)}
    install = host in record.hosts or bool(record.projects.get(host))
    return Plan(files | config.host_files(host, None, install))


def set_host(record: Record, host: str, options: HostOptions | None, worktree: str | None) -> None:
    """Add a host to a record, or with no options remove it.

    An option that is not given keeps its earlier value. An agent that is named in a linked worktree
    applies there alone.
    """
    if options is None:
        for hosts in record.hosts, *record.worktrees.values():
            hosts.pop(host, None)
        record.worktrees = {name: hosts for name, hosts in record.worktrees.items() if hosts}
        return
    hosts, earlier = record.hosts, record.hosts.setdefault(host, HostOptions())
    if worktree and (options.agent or host in record.worktrees.get(worktree, {})):
        hosts = record.worktrees.setdefault(worktree, {})
    given = {name: value for name, value in structs.asdict(options).items() if value is not None}
    hosts[host] = structs.replace(hosts.get(host, earlier), **given)


def warnings_about(plan: Plan, host: str, checkout: Checkout) -> list[str]:
    """Return what the user must be told about config of their own. Call it before writing."""
    found = []
    for file, text in plan.files.items():
        if not (server := config.handwritten_server(host, file, config.read(file))):
            continue
        if not config.handwritten_server(host, file, text):
            found.append(f"the server epigraph in {file} has been replaced. It was: {server}")
        elif host == "codex":
            found.append(f"remove the server epigraph from {file}: Codex runs it in place of ours")
    if (old := config.outdated_user_hooks(host)) and old not in plan.files:
        remedy = f"run `epigraph setup {host} --user --remove`"
        found.append(f"{old} still has the hooks of an earlier release: {remedy}")
    is_local = checkout.main_root / config.LOCAL_FILES["claude-code"][0] in plan.files
    if is_local and (not checkout.git_dir or (checkout.root / ".gitmodules").exists()):
        where = "a submodule" if checkout.git_dir else "a subfolder of a folder that has no git"
        found.append(f"Claude Code misses this setup if it starts in {where}. --user covers that")
    if names := checkout.git_dir and config.LOCAL_FILES.get(host):
        for name in checkout.git_paths("ls-files", "-z", "--", *names):
            if "epigraph" in plan.files.get(checkout.root / name, ""):
                found.append(f"git tracks {name}. Do not commit this machine's paths in it")
    return found


def config_root(checkout: Checkout, host: str) -> Path | None:
    """Return the folder whose personal config a host reads, or None if it has only the user's."""
    if not config.has_config_per_project(host):
        return None
    if host != "claude-code":
        return checkout.root
    # It reads the main worktree's settings, and a bare repository has no main worktree.
    return None if checkout.main_root == checkout.common_dir else checkout.main_root


def _user_files(user: Record, host: str, project: Path, install: bool) -> Files:
    """Return a host's config for the user, which has our entries while any project needs them."""
    others = [it for it in user.projects.pop(host, []) if it != str(project) and Path(it).exists()]
    if projects := sorted(others + [str(project)] * install):
        user.projects[host] = projects
    user.projects = dict(sorted(user.projects.items()))
    return plan_for_user(user, host).files


def _ignore_list(checkout: Checkout, host: str, install: bool) -> Files:
    """Return git's personal ignore list, with or without the host's files."""
    if checkout.common_dir is None:
        return {}
    file = checkout.common_dir / "info/exclude"
    text = config.read(file)
    ours = "".join(f"/{name}\n" for name in config.LOCAL_FILES[host])
    ours = f"# Personal config of {host}, written by `epigraph setup`\n{ours}"
    if not install:
        return {file: text.replace(ours, "")}
    separator = "\n" if text and not text.endswith("\n") else ""
    return {file: text if ours in text else text + separator + ours}
