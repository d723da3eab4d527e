"""AgentX's two starter schemas, and the nodes that come with the second."""

from ...shared.contracts.taxonomy_records import Axis, TaxonomyLevel, TaxonomyNode, TaxonomySchema

_INPUTS = "telegram whatsapp slack discord gitlab-mr gitlab-issue cron webhook http"

_VERBS = {
    "code": {
        "review.merge-request": "Judge a merge request",
        "review.code-change": "Judge a commit or a diff",
        "fix.bug": "Repair a known fault",
        "implement.feature": "Build new behaviour",
        "investigate.error": "Find the cause of an error",
        "refactor.code": "Restructure code and keep its behaviour",
        "spec.feature": "Write down what a feature must do",
        "triage.issue": "Sort, label or assign a report",
        "answer.code-question": "Explain how some code works",
    },
    "ops": {
        "deploy.staging": "Put a build on staging",
        "deploy.production": "Put a build into production",
        "rollback.release": "Go back to an earlier release",
        "investigate.incident": "Look into an outage",
        "monitor.system": "Watch or report a system's health",
        "rotate.credential": "Replace a key or a password",
        "audit.security": "Look for weaknesses",
    },
    "support": {
        "chat.greeting": "Hello or goodbye",
        "chat.support-request": "Someone needs help",
        "chat.casual": "Small talk",
        "answer.question": "A general question",
        "route.request": "Pass a request to someone else",
    },
    "admin": {
        "config.change": "Change a setting",
        "schedule.add": "Set up a recurring job",
        "schedule.remove": "Stop a recurring job",
        "token.create": "Issue an access token",
        "agent.add": "Register an agent",
        "channel.add": "Connect a channel",
    },
    "knowledge": {
        "document.feature": "Write documentation",
        "summarize.thread": "Condense a discussion",
        "research.topic": "Gather what is known of a subject",
        "wiki.absorb": "File new material in the wiki",
    },
    "social": {
        "brief.daily": "The day's briefing",
        "draft.post": "Write a public post",
        "report.weekly": "The week's report",
    },
    "system": {"classify.intent": "Label a message with its intent"},
}


def _enum(name: str, values: str) -> Axis:
    return Axis(name, "enum", values.split())


def _free(name: str, optional: bool = False) -> Axis:
    return Axis(name, "free", optional=optional)


def _ref(name: str, level: str, optional: bool = False) -> Axis:
    return Axis(name, "ref", ref_level=level, optional=optional)


def five_levels() -> tuple[TaxonomySchema, list[TaxonomyNode]]:
    org_kind = _enum("orgKind", "company team client family household club community group self")
    unit_kind = _enum("unitKind", "person department group household-member teammate")
    levels = {
        "scope": [_enum("kind", "personal business other")],
        "location": [_free("country"), _free("city")],
        "org": [_free("name"), org_kind],
        "unit": [unit_kind, _free("name"), _free("role", True), _ref("lead", "unit", True)],
        "activity": [_ref("who", "unit"), _free("what"), _ref("where", "org")],
    }
    return _schema(levels, 1, _INPUTS), []


def two_levels() -> tuple[TaxonomySchema, list[TaxonomyNode]]:
    levels = {"category": [_enum("kind", " ".join(_VERBS))], "verb": [_free("name")]}
    nodes = [TaxonomyNode(id, "category", None, {"kind": id}, None, "starter") for id in _VERBS]
    nodes += [
        TaxonomyNode(id, "verb", category, {"name": id, "description": meaning}, None, "starter")
        for category, verbs in _VERBS.items()
        for id, meaning in verbs.items()
    ]
    return _schema(levels, 2, f"{_INPUTS} github-issue github-pr mesh"), nodes


def _schema(levels: dict[str, list[Axis]], version: int, inputs: str) -> TaxonomySchema:
    made = [TaxonomyLevel(id, axes) for id, axes in levels.items()]
    return TaxonomySchema(made, version, _enum("input", inputs), _free("output"))


STARTERS = {"two-level": two_levels, "five-level": five_levels}
