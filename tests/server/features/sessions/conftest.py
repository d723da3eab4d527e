import pytest


@pytest.fixture
async def account(daemon, admin, clients):
    """The agent `coder`, in the team `shop`, connected with its token."""
    await admin.agents.join("coder", "shop")
    return await clients.enter_async_context(
        daemon.connect(token=await admin.agents.token("coder"))
    )


@pytest.fixture
def session(daemon, admin, account, clients):
    """`await session("key")` opens a session of `coder`, and connects as it with coder's token."""

    async def start(key, team="shop", **terms):
        opened = await account.sessions.open(team, key, **terms)
        token = await admin.agents.token("coder")
        return await clients.enter_async_context(daemon.connect(token=token, agent=opened.id))

    return start
