"""The list of commands, grouped by job as `epigraph --help` shows them.

It gives each command's module and summary, so that help needs to import no command, and a command
imports only its own module.
"""

from typing import NamedTuple


class Listed(NamedTuple):
    module: str
    summary: str


SECTIONS: dict[str, dict[str, Listed]] = {
    "Run coding agents": {
        "setup": Listed("setup", "Connect a coding agent's host to this repository's project."),
        "overview": Listed("overview", "See what needs you, and what has happened."),
        "console": Listed("console", "Watch the fleet and step in, in a browser."),
        "intent": Listed("intent", "Plan goals and tasks, and work on them."),
        "reservations": Listed("reservations", "Reserve files, so that two never edit one."),
        "inbox": Listed("channels", "Show your unread messages."),
        "channels": Listed("channels", "Send and read messages."),
        "conversations": Listed("conversations", "Read and erase what sessions have said."),
        "agents": Listed("directory", "Register agents and give them tokens."),
        "teams": Listed("directory", "Group agents into teams."),
    },
    "Remember and recall": {
        "remember": Listed("memory", "Add a fact."),
        "facts": Listed("memory", "List the facts that hold at a time."),
        "correct": Listed("memory", "Change a fact's text."),
        "retract": Listed("memory", "Remove a fact that was never true."),
        "restore-fact": Listed("memory", "Bring back a fact that was retracted or ended."),
        "learn": Listed("memory", "Find facts in a conversation with a chat model."),
        "memory": Listed("memory", "Keep a private memory for each end user."),
        "ingest": Listed("documents", "Load a file or a folder of documents."),
        "search": Listed("search", "Find facts, messages and nodes by words and meaning."),
        "context": Listed("search", "Print what is known about a question, for a prompt."),
        "forget": Listed("forgetting", "Let nodes fade, or remove old ones."),
    },
    "Work with graphs": {
        "graphs": Listed("graphs", "Create, list, share and follow graphs."),
        "nodes": Listed("elements", "Read and write nodes."),
        "edges": Listed("elements", "Read and write edges."),
        "query": Listed("query", "Run an openCypher query."),
        "schema": Listed("query", "Show a graph's labels and edge types."),
        "compute": Listed("compute", "Run graph algorithms."),
        "import": Listed("transfer", "Load nodes and edges from files."),
        "export": Listed("transfer", "Write a graph to a file."),
        "history": Listed("history", "See and restore the past."),
        "purge": Listed("history", "Erase nodes or a graph, from the past too."),
    },
    "Connect other programs": {
        "mcp": Listed("mcp", "Serve memory, messages, tasks and files to an MCP host."),
        "http": Listed("http", "Serve every operation as JSON over HTTP."),
        "call": Listed("call", "Call any operation by its name."),
        "bus": Listed("bus", "Publish and subscribe by topic."),
        "taxonomy": Listed("taxonomy", "Sort messages into a tree of intents."),
        "workspace": Listed("workspace", "Keep a folder of Markdown in step with a graph."),
        "contracts": Listed("contracts", "Check contract packages, documents and daemons."),
    },
    "Run the daemon": {
        "status": Listed("daemon", "Show each daemon's health."),
        "doctor": Listed("doctor", "Check the installation, and say how to fix what is wrong."),
        "serve": Listed("daemon", "Run a daemon."),
        "stop": Listed("daemon", "Stop the daemons cleanly."),
        "service": Listed("service", "Run the daemon as a systemd user unit."),
        "secret": Listed("secret", "Manage the operator's secret."),
        "shards": Listed("shards", "List, add and remove shards."),
        "pull": Listed("shards", "Keep a read-only mirror of a peer's graph."),
    },
    "Look after the store": {
        "backup": Listed("store", "Copy the store to a new file."),
        "restore": Listed("store", "Fill a new store from a backup."),
        "verify": Listed("verify", "Check a store's hash chains and checkpoints."),
        "repair": Listed("history", "Keep what can be kept of a damaged graph."),
        "du": Listed("history", "Show each graph's size in memory and on disk."),
        "compact": Listed("history", "Drop old history to free disk space."),
        "checkpoint": Listed("daemon", "Save changed graphs, to shorten the next start."),
        "reembed": Listed("search", "Embed nodes again after a change of model."),
        "migrate": Listed("store", "Move a store from SQLite to PostgreSQL."),
    },
}

COMMANDS = {name: listed for section in SECTIONS.values() for name, listed in section.items()}
