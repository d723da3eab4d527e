"""Four MCP hosts take a goal from planning to verified completion in a git repository.

A planner and two coders are a team, and one of the coders is remote. One coder is refused a file
that the other has reserved. That other is killed, and its task and files are taken over. A fourth
agent joins afterwards, and recalls why a decision was made.

Each host is the official MCP client, with this script in the place of a model. All that they tell
each other goes through tools. It needs `pip install mcp '.[http]'`, and runs in a temporary folder.
"""

import argparse
import asyncio
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from sandbox import sandbox

import epigraph

TEAM = "shop"
EPIGRAPH = [sys.executable, "-m", "epigraph"]
DECISION = "We store prices as whole cents, because floats rounded a customer's total wrongly."
CODE = {
    "shop/prices.py": "def cents(text):\n    return int(text.replace('.', ''))\n",
    "shop/cart.py": "from .prices import cents\n\n\ndef total(items):\n"
    "    return sum(map(cents, items))\n",
}
CHECKS = {
    "shop/prices.py": "from shop.prices import cents; assert cents('19.99') == 1999",
    "shop/cart.py": "from shop.cart import total; assert total(['0.10', '0.20']) == 30",
}


class Refused(Exception):
    pass


class Host:
    def __init__(self, name: str, client: Client) -> None:
        self.name, self._client = name, client

    async def __call__(self, tool: str, /, **arguments: object) -> Any:
        result = await self._client.call_tool(tool, arguments)
        if result.is_error:
            raise Refused(result.content[0].text)
        return result.structured_content


@asynccontextmanager
async def local_host(name: str, folder: Path) -> AsyncIterator[Host]:
    """The shell notes the server's process id, so that the example can kill it."""
    server = [*EPIGRAPH, "mcp", "--agent", name, "--team", TEAM]
    arguments = ["-c", 'echo $$ > "$0"; exec "$@"', str(folder / f"{name}.pid"), *server]
    async with Client(
        StdioServerParameters(command="sh", args=arguments, env={**os.environ})
    ) as it:
        yield Host(name, it)


@asynccontextmanager
async def remote_host(name: str, gateway: str) -> AsyncIterator[Host]:
    async with epigraph.connect() as operator:
        await operator.agents.join(name, TEAM)
        headers = {"Authorization": f"Bearer {await operator.agents.token(name)}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(f"{gateway}/mcp?team={TEAM}", http_client=http)) as client,
    ):
        yield Host(name, client)


@contextmanager
def running_gateway() -> Iterator[str]:
    command = [*EPIGRAPH, "http", "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"listening on (\S+)", process.stderr.readline())[1]
        finally:
            process.terminate()


def git(repository: Path, *words: str, author: str = "planner") -> str:
    identity = ["-c", f"user.name={author}", "-c", f"user.email={author}@example.com"]
    apart = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", "-C", repository, *identity, *words]
    return subprocess.check_output(command, env=apart, text=True).strip()


async def plan(planner: Host) -> str:
    goal = (await planner("create_task", type="goal", title="Add up a cart exactly"))["taskId"]
    earlier: list[str] = []
    for file, check in CHECKS.items():
        task = await planner(
            "create_task", title=f"Write {file}", parent=goal, dependsOn=earlier, criteria=[check]
        )
        earlier = [task["taskId"]]
    await planner("remember", text=DECISION, about=["prices"], graph=f"team:{TEAM}")
    await planner("send_message", to=[f"team:{TEAM}"], text="The cart's tasks are on the board.")
    print("1. The planner set a goal with two tasks, and recorded a decision.")
    return goal


async def start_task(coder: Host) -> tuple[dict[str, Any], str]:
    """Claim the next task and reserve its file. Returns the claim's arguments, and the file."""
    claim = (await coder("claim_task", waitSeconds=50))["claim"]
    task_id, title = claim["task"]["taskId"], claim["task"]["attributes"]["title"]
    file = title.removeprefix("Write ")
    await coder("reserve_files", patterns=[file], taskId=task_id, reason=title)
    await coder("set_status", status=title)
    return {"taskId": task_id, "fence": claim["fence"]}, file


async def finish_task(coder: Host, claim: dict[str, Any], file: str, repository: Path) -> None:
    (repository / file).write_text(CODE[file])
    git(repository, "add", file)
    git(repository, "commit", "-m", f"Write {file}", author=coder.name)
    commit = {"kind": "commit", "locator": git(repository, "rev-parse", "HEAD")}
    await coder("complete_task", evidence=[commit], **claim)


async def verify(planner: Host, repository: Path) -> None:
    (task,) = (await planner("list_tasks", status="awaiting_verification"))["tasks"]
    assert task["evidence"][0]["locator"] == git(repository, "rev-parse", "HEAD")
    (check,) = task["criteria"]
    passed = subprocess.run([sys.executable, "-B", "-c", check], cwd=repository).returncode == 0
    verdict = await planner("verify_task", taskId=task["taskId"], passed=passed)
    assert verdict["state"] == "completed"


async def run(folder: Path, gateway: str) -> None:
    repository = folder / "repository"
    (repository / "shop").mkdir(parents=True)
    git(repository, "init", "--quiet")
    async with AsyncExitStack() as hosts:
        planner = await hosts.enter_async_context(local_host("planner", folder))
        local = await hosts.enter_async_context(local_host("local-coder", folder))
        remote = await hosts.enter_async_context(remote_host("remote-coder", gateway))
        goal = await plan(planner)

        assert (await local("read_inbox", waitSeconds=50))["messages"]
        claim, file = await start_task(local)
        try:
            await remote("reserve_files", patterns=["shop/*.py"])
            raise AssertionError("two agents reserved one file")
        except Refused as refusal:
            print(f"2. The remote coder was refused: {refusal}")

        await local("add_note", taskId=claim["taskId"], text="Never parse a price as a float.")
        await local("renew_task", leaseSeconds=2, **claim)  # or we would wait for 15 minutes
        os.kill(int((folder / "local-coder.pid").read_text()), signal.SIGKILL)
        inherited, same_file = await start_task(remote)
        assert (inherited["taskId"], same_file) == (claim["taskId"], file)
        agents = {it["name"]: it for it in (await planner("list_agents"))["agents"]}
        assert (agents[local.name]["connected"], agents[local.name]["files"]) == (False, [])
        assert [it["pattern"] for it in agents[remote.name]["files"]] == [file]
        (note,) = (await remote("get_task", taskId=claim["taskId"]))["notes"]
        print(f"3. The local coder was killed. The remote one took over {file}: {note['text']!r}")

        await finish_task(remote, inherited, file, repository)
        await verify(planner, repository)
        await finish_task(remote, *await start_task(remote), repository)
        await verify(planner, repository)
        await planner("update_task", taskId=goal, status="done")
        assert await planner("list_tasks") == {"tasks": []}
        commits = git(repository, "rev-list", "--count", "HEAD")
        print(f"4. The planner verified {commits} commits, and completed the goal.")

    async with local_host("newcomer", folder) as newcomer:
        recalled = (await newcomer("recall", query="Why are prices stored as cents?"))["text"]
        (line,) = (line for line in recalled.splitlines() if DECISION in line)
        print(f"5. A newcomer recalled why: {line}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="none", help="An embedding model. By default, none.")
    model = parser.parse_args().model
    with sandbox(1, model), running_gateway() as gateway, tempfile.TemporaryDirectory() as folder:
        asyncio.run(run(Path(folder), gateway))


if __name__ == "__main__":
    main()
