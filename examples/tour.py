"""A tour: agents, a refused read, a conversation, a crash, and the record that outlives it.

It runs in a temporary folder. With no network, its record has no embedding.
"""

import argparse

from sandbox import Daemon, sandbox

import epigraph


def tour(daemon: Daemon) -> None:
    print("1. The operator registers three agents, each with a token of its own.")
    with epigraph.connect_sync() as admin:
        tokens = {"lead": admin.agents.add("lead")}
        for id in ("coder", "reviewer"):
            tokens[id] = admin.agents.add(id, manager="lead")

    with (
        epigraph.connect_sync(token=tokens["lead"]) as lead,
        epigraph.connect_sync(token=tokens["coder"]) as coder,
        epigraph.connect_sync(token=tokens["reviewer"]) as reviewer,
    ):
        print("2. The coder keeps a note. Its manager may read it, and its peer may not.")
        coder.graph("agent:coder").add_node("api", {"type": "Service", "port": 8443})
        print("   lead reads:", lead.graph("agent:coder").get_node("api"))
        try:
            print("   reviewer reads:", reviewer.graph("agent:coder").get_node("api"))
        except epigraph.AccessDenied as refusal:
            print("   refused:", refusal)

        print("3. The coder and the reviewer talk.")
        chat = coder.channels.direct("reviewer", topic="API port")
        chat.send("The proxy has taken 8443. Move the API to 9443?")
        (question,) = reviewer.inbox.wait(timeout=10)
        reviewer.channels.get(question.channel).send("Yes, 9443 is free.")
        for message in chat.messages():
            print(f"   {message.sender}: {message.text}")

        print("4. Closing leaves a record. The first close may download the embedding model.")
        record = chat.close()
        print("   summary:", record.summary)
        if record.embedding:
            print(f"   embedding: {len(record.embedding)} numbers from {record.model}")
        else:
            print("   embedding: none yet; a daemon fills it in once it has a model")

        print(f"5. kill -9 {daemon.pid}, and start the daemon again.")
        daemon.kill()
        daemon.start()

        print("6. The clients reconnect by themselves, and nothing is lost.")
        (kept,) = reviewer.channels.records()
        print(f"   record of {' and '.join(kept.participants)}: {kept.summary}")
        print("   coder reads:", coder.graph("agent:coder").get_node("api"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="an embedding model's name or folder, or none")
    with sandbox(shards=1, model=parser.parse_args().model) as (only,):
        tour(only)
