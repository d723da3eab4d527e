from pydantic_ai import Agent


async def reply(client, model, user, conversation, text):
    memory = client.memory(user)
    agent = Agent(model, instructions=f"What you remember:\n{await memory.context(text)}")
    result = await agent.run(text)
    await memory.add(result.new_messages(), conversation=conversation)
    return result.output
