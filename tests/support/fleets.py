"""A small fleet with one of each thing that can need the person in charge."""

from contextlib import contextmanager
from types import SimpleNamespace


@contextmanager
def busy_fleet(daemon):
    with daemon.connect_sync() as operator:
        operator.agents.join("coder", "shop")
        board = operator.graph("team:shop").intent
        with daemon.connect_sync(token=operator.agents.token("coder")) as coder:
            shop = coder.graph("team:shop")

            def claim(title, lease_secs=3600, **details):
                id = board.create("task", {"title": title}, **details).id
                return shop.intent.claim(id, lease_secs=lease_secs)

            shop.intent.report(claim("Set up CI"))
            shop.intent.report(claim("Add login", criteria=["it works"], verifiers=["human"]))
            shop.intent.report(faulty := claim("Fix refunds", criteria=["tests pass"]))
            board.verify(faulty.node_id, False, note="two fail")
            shop.intent.add_note(claim("Migrate").node_id, "BLOCKED: I need a human")
            shop.intent.add_note(claim("Write docs").node_id, "I am not blocked on anything")
            claim("Tune the cache", lease_secs=0.001)
            shop.reserve(["db/**"])
            shop.intent.create("goal", {"title": "Rewrite it all"}, propose=True)
            shop.remember("Tests need Redis", at="2020-01-01")
            chat = coder.channels.direct("human")
            question = chat.ask("Which port?", ["8443", "9443"])
            yield SimpleNamespace(coder=coder, chat=chat, question=question)
