"""Install each peer in an environment of its own, under `.peers/`."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
PEERS = CHECKOUT / ".peers"
INSTALL_TIMEOUT_SECONDS = 600
MEMORY_PACKAGE, MEMORY_VERSION = "@modelcontextprotocol/server-memory", "2026.8.31"
_WORKER_PACKAGES = ["psutil", "uvloop"]


class PeerUnavailable(Exception):
    """A peer cannot be installed on this machine."""


def epistemic_graph_environment() -> Path:
    """The folder that has `bin/python` and `bin/epistemic-graph-server`, installed on first use."""
    return _environment("epistemic-graph", ["epistemic-graph==0.27.0"], lambda: sys.executable)


def falkordb_environment(python: str | None = None) -> Path:
    """The folder of FalkorDB's environment. `python` builds it if it does not exist yet."""
    packages = ["falkordblite==0.11.0", "hiredis"]
    return _environment("falkordb", packages, lambda: _python_for_falkordb(python))


def ladybug_environment() -> Path:
    return _environment("ladybug", ["ladybug==0.22.0"], lambda: sys.executable)


def lancedb_environment() -> Path:
    return _environment("lancedb", ["lancedb==0.42.1"], lambda: sys.executable)


def chroma_environment() -> Path:
    packages = ["chromadb==1.5.9", "huggingface-hub", "tokenizers<1"]  # 1.0 breaks its model
    return _environment("chroma", packages, lambda: sys.executable)


def memory_server() -> list[str]:
    """The command that runs MCP's reference memory server, installed on first use."""
    folder = _npm_folder(MEMORY_PACKAGE, MEMORY_VERSION)
    return [
        str(shutil.which("node")),
        str(folder / "node_modules" / MEMORY_PACKAGE / "dist/index.js"),
    ]


def typescript_sdk() -> Path:
    """A folder from which Node.js can import MCP's official SDK."""
    return _npm_folder("@modelcontextprotocol/sdk", "1.32.2")


def axe_core() -> Path:
    """The script of axe, which checks a page's accessibility."""
    return _npm_folder("axe-core", "4.11.0") / "node_modules/axe-core/axe.min.js"


def _npm_folder(name: str, version: str) -> Path:
    npm, package = shutil.which("npm"), f"{name}@{version}"
    if not (npm and shutil.which("node")):
        raise PeerUnavailable(
            f"{name} needs node and npm on PATH. "
            "Install them, or leave it out with --sides or --only."
        )

    def install(folder: Path) -> None:
        _install_step(npm, "install", "--ignore-scripts", "--prefix", str(folder), package)

    return _installed(name.rpartition("/")[2], [package], install)


def _environment(name: str, packages: list[str], find_python: Callable[[], str]) -> Path:
    requirements = [*packages, *_WORKER_PACKAGES]

    def install(folder: Path) -> None:
        _install_step(find_python(), "-m", "venv", "--clear", str(folder))
        _install_step(str(folder / "bin/python"), "-m", "pip", "install", *requirements)

    return _installed(name, requirements, install)


def _installed(name: str, requirements: list[str], install: Callable[[Path], None]) -> Path:
    folder = PEERS / name
    # Written last, so an interrupted install is done again.
    receipt = folder / "installed.txt"
    folder.mkdir(parents=True, exist_ok=True)
    with (PEERS / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # parallel test processes may all ask at once
        if not receipt.exists() or receipt.read_text().split() != requirements:
            print(f"Installing {name} in {folder}", file=sys.stderr)
            install(folder)
            receipt.write_text("\n".join(requirements))
    return folder


def _install_step(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, timeout=INSTALL_TIMEOUT_SECONDS)
    if done.returncode:
        raise PeerUnavailable(f"`{' '.join(command)}` failed:\n{done.stdout}{done.stderr}")


def _python_for_falkordb(chosen: str | None) -> str:
    probe = "import sys; sys.exit(sys.version_info < (3, 12))"
    for candidate in [chosen] if chosen else _pythons():
        # Being on PATH is not enough: a pyenv shim fails unless its version is selected.
        python = shutil.which(candidate)
        if python and not subprocess.run([python, "-c", probe], capture_output=True).returncode:
            return python
    problem = f"{chosen} is not one" if chosen else "none was found on PATH or in pyenv"
    raise PeerUnavailable(
        f"FalkorDB needs a working Python 3.12 or later, and {problem}. "
        "Name one with --falkordb-python, or leave FalkorDB out with --sides."
    )


def _pythons() -> Iterator[str]:
    yield from (sys.executable, "python3.12", "python3.13", "python3")
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    yield from map(str, sorted(pyenv.glob("versions/3.*/bin/python")))
