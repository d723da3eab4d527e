"""Each framework's example, run with the real package and a scripted model."""

from pathlib import Path
from runpy import run_path

import pytest

from epigraph.apps.openai_agents import EpigraphSession

ROOT = Path(__file__).parents[2]
TURNS = [
    ("jane", "c1", "I am allergic to peanuts"),
    ("jane", "c2", "Can I eat peanuts?"),
    ("omar", "c2", "Can I eat peanuts?"),
]


@pytest.fixture
async def client(shared_daemon, tmp_path):
    async with shared_daemon.connect() as admin:
        token = await admin.agents.add(tmp_path.name.replace("_", "-"))
    async with shared_daemon.connect(token=token) as client:
        yield client


def example(framework):
    file = ROOT / "examples" / f"{framework}_memory.py"
    assert len(file.read_text().splitlines()) < 15
    assert file.read_text() in (ROOT / "docs/guides/frameworks.md").read_text()
    return run_path(str(file))


def check(prompts):
    """Only Jane's second conversation is told what she said in her first."""
    assert ["I am allergic to peanuts" in prompt for prompt in prompts] == [False, True, False]
    assert "data:" not in prompts[1]


async def test_langgraph(client):
    from langchain_core.messages import AIMessage
    from langchain_core.runnables import RunnableLambda

    prompts = []
    model = RunnableLambda(lambda messages: prompts.append(messages[0][1]) or AIMessage("Noted"))
    graph = example("langgraph")["assistant"](client, model)
    for user, thread, text in TURNS:
        config = {"configurable": {"user": user, "thread_id": thread}}
        assert (await graph.ainvoke({"messages": [text]}, config))["messages"][-1].text == "Noted"
    check(prompts)


async def test_pydantic_ai(client):
    from pydantic_ai.messages import ModelResponse, TextPart
    from pydantic_ai.models.function import FunctionModel

    prompts = []

    def model(messages, info):
        prompts.append(info.instructions)
        return ModelResponse([TextPart("Noted")])

    for turn in TURNS:
        assert await example("pydantic_ai")["reply"](client, FunctionModel(model), *turn) == "Noted"
    check(prompts)
    stored = [it.properties for it in await client.memory("jane").messages("c2")]
    assert [(it["role"], it["text"]) for it in stored] == [
        ("user", "Can I eat peanuts?"),
        ("assistant", "Noted"),
    ]


@pytest.fixture
def agents():
    import agents.testing

    agents.set_tracing_disabled(True)  # or it would send traces to OpenAI
    return agents


async def test_the_openai_agents_sdk(client, agents):
    model = agents.testing.ScriptedModel([[agents.testing.assistant_message("Noted")]] * 3)
    for turn in TURNS:
        assert await example("openai_agents")["reply"](client, model, *turn) == "Noted"
    check([call.system_instructions for call in model.calls])


async def test_a_session_behaves_as_the_sdks_own(client, agents):
    @agents.function_tool
    def weather(city: str) -> str:
        return f"Rain in {city}"

    async def history_of(session):
        call = agents.testing.function_call("weather", {"city": "Bergen"}, call_id="1")
        said = [agents.testing.assistant_message("Take a coat")]
        model = agents.testing.ScriptedModel([[call], said, said, said])
        agent = agents.Agent("Assistant", model=model, tools=[weather])
        for text in ("What is the weather?", "yes", "yes"):
            await agents.Runner.run(agent, text, session=session)
        seen = [model.calls[-1].input]
        seen += [await session.get_items(limit) for limit in (None, 0, 2, 99)]
        seen += [await session.pop_item(), await session.get_items()]
        await session.clear_session()
        return [*seen, await session.get_items(), await session.pop_item()]

    memory = client.memory("jane")
    session, other = (EpigraphSession(id, memory) for id in ("jane-1", "jane-2"))
    await other.add_items([{"role": "user", "content": "Hello"}])
    assert isinstance(session, agents.Session)
    ours = await history_of(session)
    assert ours == await history_of(agents.SQLiteSession("jane-1"))
    assert len(ours[1]) == 8
    assert len(await other.get_items()) == 1
    await memory.erase()
    assert await other.get_items() == []
