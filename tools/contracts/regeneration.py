"""Writes a checkout's package and reference page from the code.

A frozen package changes only by a version step at least as large as the change. Everything is
made in memory first, so a refusal or a failed generator leaves the folder as it was.
"""

import json
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from epigraph.apps.contracts.differences import Step, compare, step_for
from epigraph.apps.contracts.package import GENERATED, MANIFEST, SCHEMAS, Package, part
from epigraph.shared.errors import Conflict, EpigraphError, InvalidRequest

from .building import build, with_manifest

FROZEN, DRAFT = "FROZEN", "DRAFT"
FIRST_VERSION = "1.0.0"
GENERATOR_SECS = 600

Files = dict[str, bytes]
Generate = Callable[[Files, str], Files]
"""Takes the package's files and version, and returns the files under generated/."""


def published_in(folder: Path) -> Package:
    if not (folder / MANIFEST).exists():
        return Package({})
    package = Package.load(folder)
    package.require([MANIFEST])
    return package


def successor(
    published: Package, generate: Generate, version: str | None = None, freeze: bool = False
) -> Files:
    """Returns the package for today's code. Raises `Conflict` if it may not replace `published`."""
    current = part(published.manifest, "package_version", str) or FIRST_VERSION
    version = version or current
    _numbers(version)
    frozen = published.manifest.get("status") == FROZEN
    files = build(version)
    files |= generate(files, version)
    status = FROZEN if freeze or (frozen and version == current) else DRAFT
    files = with_manifest(files, version, status, published)
    if frozen and files != published.files:
        changes = compare(published, Package(files))
        least = _next(current, step := step_for(changes))
        if _numbers(version) < _numbers(least):
            raise Conflict(
                f"the package is frozen at {current}, and this is a {step} change"
                f" ({changes[0].location} {changes[0].what}): undo it, or give --version {least}"
            )
    return files


def stale(folder: Path, files: Files) -> list[str]:
    """Returns the paths at which the folder differs from `files`, ignoring build output."""
    found = published_in(folder).files
    return sorted(
        path for path in found.keys() | files.keys() if found.get(path) != files.get(path)
    )


def write(folder: Path, files: Files) -> None:
    for path in stale(folder, files):
        if path in files:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(files[path])
        else:
            (folder / path).unlink()


def generators_in(tools: Path) -> Generate:
    def generate(files: Files, version: str) -> Files:
        schemas = Package(files).matching(SCHEMAS + "*")
        _run(["npm", "install", "--loglevel=error", "--no-audit", "--no-fund"], tools)
        given = json.dumps({"version": version, "schemas": list(schemas.values())})
        made: dict[str, str] = json.loads(_run(["node", "generate.js"], tools, given))
        return {GENERATED + path: text.encode() for path, text in made.items()}

    return generate


def _run(command: list[str], folder: Path, given: str = "") -> str:
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            input=given,
            capture_output=True,
            encoding="utf-8",
            timeout=GENERATOR_SECS,
        )
    except (FileNotFoundError, subprocess.TimeoutExpired) as error:
        raise EpigraphError(f"the generators need Node.js 20 and npm: {error}") from None
    if done.returncode:
        raise EpigraphError(f"`{' '.join(command)}` failed in {folder}: {done.stderr[-500:]}")
    return done.stdout


def _numbers(version: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[1-9][0-9]*(\.(0|[1-9][0-9]*)){2}", version):
        raise InvalidRequest(f"a version is three numbers from 1.0.0 on, unlike {version!r}")
    return tuple(map(int, version.split(".")))


def _next(version: str, step: Step) -> str:
    major, minor, patch = _numbers(version)
    return {
        "patch": f"{major}.{minor}.{patch + 1}",
        "minor": f"{major}.{minor + 1}.0",
        "major": f"{major + 1}.0.0",
    }[step]
