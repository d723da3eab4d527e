from langgraph.graph import START, MessagesState, StateGraph


def assistant(client, model):
    async def answer(state, config):
        ids, asked = config["configurable"], state["messages"][-1]
        memory = client.memory(ids["user"])
        known = ("system", f"What you remember:\n{await memory.context(asked.text)}")
        reply = await model.ainvoke([known, *state["messages"]])
        await memory.add([asked, reply], conversation=ids["thread_id"])
        return {"messages": [reply]}

    return StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile()
