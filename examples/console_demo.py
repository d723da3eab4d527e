"""A small fleet that runs a web shop, and the console open on it.

It all runs in a temporary folder, which goes at Ctrl-C. Other arguments, such as `--no-browser`
or `--as lead`, are passed to `epigraph console`.
"""

import argparse
import sys
from contextlib import ExitStack

from sandbox import sandbox

import epigraph
from epigraph.apps import cli

Client = epigraph.Client[epigraph.Blocking]
Fleet = dict[str, Client]

SHOP = "team:shop"

AGENTS = {
    "lead": (None, []),
    "coder": ("lead", ["shop"]),
    "reviewer": ("lead", ["shop"]),
    "tester": ("lead", ["shop"]),
    "on-call": (None, ["shop"]),
    "deployer": ("on-call", ["platform"]),
    "researcher": ("lead", ["platform"]),
}

NODES = {
    "checkout": ("Service", "Turns a basket into a paid order."),
    "storefront": ("Service", "The pages that customers see."),
    "payments": ("Service", "Charges cards and issues refunds."),
    "inventory": ("Service", "Reserves stock for ten minutes."),
    "catalogue": ("Service", "Products and their prices."),
    "mailer": ("Service", "Sends receipts."),
    "fraud-check": ("Service", "Scores an order before it is charged."),
    "orders-db": ("Store", "PostgreSQL, with one standby."),
    "basket-cache": ("Store", "Baskets expire after a day."),
    "stock-db": ("Store", "One row for each item and warehouse."),
    "order-events": ("Store", "A queue that keeps a week."),
    "double charges": ("Incident", "A retry after a timeout charged 14 orders twice."),
    "slow baskets": ("Incident", "The cache ran out of memory during the sale."),
    "idempotency keys": ("Decision", "Each charge carries its order's id, so a retry is safe."),
    "move to port 9443": ("Decision", "8443 clashes with the metrics sidecar."),
    "rollback steps": ("Runbook", "Drain, restore the last image, replay the queue."),
    "refund steps": ("Runbook", "Find the charge by its order's id, then refund it."),
}

LINKS = {
    "calls": {
        "storefront": ["checkout", "catalogue"],
        "checkout": ["payments", "inventory"],
        "payments": ["fraud-check"],
    },
    "writes": {
        "checkout": ["orders-db", "order-events"],
        "inventory": ["stock-db"],
        "storefront": ["basket-cache"],
    },
    "reads": {"mailer": ["order-events"], "catalogue": ["stock-db"]},
    "hit": {"double charges": ["checkout", "payments"], "slow baskets": ["basket-cache"]},
    "fixes": {"idempotency keys": ["double charges"]},
    "concerns": {"move to port 9443": ["checkout"]},
    "covers": {"rollback steps": ["checkout"], "refund steps": ["payments"]},
}

TASKS = {  # each with its holder, and the task that it waits for
    "Find the orders that were charged twice": ("on-call", None),
    "Add idempotency keys to charges": ("coder", None),
    "Reproduce the timeout in a test": ("tester", None),
    "Refund the 14 double charges": ("on-call", None),
    "Alert on repeated charges": ("reviewer", None),
    "Write up the incident": (None, None),
    "Review the retry logic": (None, "Add idempotency keys to charges"),
    "Release to a tenth of the traffic": (None, "Review the retry logic"),
}


def remember(fleet: Fleet) -> None:
    with fleet["lead"].graph(SHOP).batch(cause="read the service map") as batch:
        for id, (type, text) in NODES.items():
            batch.add_node(id, {"type": type, "text": text})
        for type, targets_by_source in LINKS.items():
            for source, targets in targets_by_source.items():
                for target in targets:
                    batch.add_edge(source, target, {"type": type})
        cited = {"kind": "file", "locator": "deploy/checkout.yaml:12"}
        batch.update_node("checkout", {"port": 8443, "sources": [cited]})
    fleet["lead"].graph(SHOP).grant("write", team="shop")
    fleet["coder"].graph(SHOP).update_node("checkout", {"port": 9443}, cause="agreed with reviewer")
    shop = fleet["on-call"].graph(SHOP)
    for at, owner in [("2025-03-01", "The web team"), ("2025-11-15", "The shop team")]:
        shop.remember(f"{owner} owns checkout.", about=["checkout"], key="owner", at=at)
    for agent, id, text in [
        ("coder", "retries", "The payments client retries three times, with no key."),
        ("tester", "flaky test", "The basket test fails when the cache is cold."),
        ("researcher", "queues", "The queue delivers at least once, so consumers must dedupe."),
    ]:
        fleet[agent].graph(f"agent:{agent}").add_node(id, {"type": "Note", "text": text})


def plan(fleet: Fleet) -> None:
    boards = {agent: client.graph(SHOP).intent for agent, client in fleet.items()}
    lead = boards["lead"]
    why = [{"kind": "alert", "locator": "payments/4127", "excerpt": "14 orders charged twice"}]
    goal = lead.create("goal", {"title": "Never charge twice"}, priority=9, source_refs=why).id
    ids: dict[str, str] = {}
    leases = []
    for rank, (title, (holder, before)) in enumerate(TASKS.items()):
        task = lead.create(
            "task",
            {"title": title},
            priority=8 - rank,
            criteria=["reviewed"],
            parent=goal,
            depends_on=[ids[before]] if before else [],
        )
        ids[title] = task.id
        if holder and (lease := boards[holder].claim(task.id, lease_secs=4 * 3600)):
            leases.append(lease)
    found, keys, test, refund, alert = leases
    for lease in (found, test, alert):
        boards[lease.holder].report(lease, [{"kind": "commit", "locator": "4f2a9c1"}])
    reports = {report.node_id: report for report in lead.reports()}
    lead.verify(reports[found.node_id], "reviewed", True)
    lead.verify(reports[alert.node_id], "reviewed", False, note="It fires on refunds too.")
    fleet["coder"].graph(SHOP).reserve(
        ["src/payments/**"], reason="Adding the keys", task=keys.node_id
    )
    boards["on-call"].add_note(refund.node_id, "BLOCKED: I need a human to raise my refund limit.")
    fleet["coder"].agents.set_status("Passing the order's id to each charge")
    lead.create("task", {"title": "Renew the staging certificate"})
    boards["coder"].create(
        "goal", {"title": "Split refunds out of payments"}, priority=4, cause="They fail together"
    )
    boards["on-call"].update(
        goal, {"due": "Friday"}, priority=10, cause="A customer has complained"
    )
    rewrite = boards["tester"].create("goal", {"title": "Rewrite the payments client"})
    lead.deny(rewrite.id, cause="Not during an incident")


def talk(fleet: Fleet) -> None:
    port = fleet["coder"].channels.direct("reviewer", topic="Checkout's port")
    port.send("8443 clashes with the metrics sidecar. Shall checkout move to 9443?")
    fleet["reviewer"].channels.get(port.name).send("Yes. Change the health check with it.")
    port.close("Checkout moves to port 9443, and its health check with it.")
    incident = fleet["on-call"].channels.group(["lead", "coder", "tester"], topic="Double charges")
    for agent, text in [
        ("on-call", "14 orders were charged twice this morning, each after a timeout."),
        ("coder", "The client retries without a key, so payments sees a new charge."),
        ("tester", "Reproduced: a 31 second delay gives two charges every time."),
        ("lead", "Refund first. Then add the keys, and release to a tenth of the traffic."),
    ]:
        fleet[agent].channels.get(incident.name).send(text)
    deploy = fleet["deployer"].channels.direct("on-call", topic="Release window")
    deploy.send("Staging is green. May I release after the refunds?")
    fleet["on-call"].channels.direct("human").ask(
        "Shall we email the 14 customers now, or after the refunds?", ["Now", "After the refunds"]
    )


def classify(operator: Client) -> None:
    taxonomy = operator.taxonomy()
    taxonomy.init("two-level", approval="strict")
    axes = {"refund.order": {"name": "Refund an order"}}
    taxonomy.propose("Refund the order that was charged twice", ["ops", "refund.order"], axes=axes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="the embedding model, or none")
    options, others = parser.parse_known_args()
    with sandbox(shards=2, model=options.model), ExitStack() as clients:
        operator = clients.enter_context(epigraph.connect_sync())
        fleet: Fleet = {}
        for id, (manager, _) in AGENTS.items():
            token = operator.agents.add(id, manager=manager)
            fleet[id] = clients.enter_context(epigraph.connect_sync(token=token))
        operator.teams.add("shop", manager="lead")
        operator.teams.add("platform", manager="on-call")
        for id, (_, teams) in AGENTS.items():
            operator.agents.set_teams(id, teams)
        remember(fleet)
        plan(fleet)
        talk(fleet)
        classify(operator)
        sys.argv[1:] = ["console", *others]
        cli.main()


if __name__ == "__main__":
    main()
