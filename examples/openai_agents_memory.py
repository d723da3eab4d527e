from agents import Agent, Runner

from epigraph.apps.openai_agents import EpigraphSession


async def reply(client, model, user, conversation, text):
    memory = client.memory(user)
    known = await memory.context(text)
    agent = Agent("Assistant", model=model, instructions=f"What you remember:\n{known}")
    result = await Runner.run(agent, text, session=EpigraphSession(conversation, memory))
    return result.final_output
