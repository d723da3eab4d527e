"""The index of skills, and ranking them for a query."""

import math
import re
from collections import Counter
from typing import Annotated, Any

from msgspec import Meta, Struct, field
from msgspec.structs import replace
from Stemmer import Stemmer  # type: ignore[import-not-found]

from ...shared.errors import EpigraphError, InvalidRequest
from . import layout
from .folder import Folder
from .policy.reading import Tier
from .records import parse_json

_TRIGGER_WEIGHT = 3  # a whole trigger in the query outweighs its words met one by one
_PROSE_WEIGHT = 0.25
_FILLER = frozenset(["a", "an", "and", "for", "i", "in", "is", "it", "my", "of", "on", "the", "to"])


class Routing(Struct):
    positive_triggers: list[str] = []
    negative_triggers: list[str] = []


class Network(Struct):
    allowed: bool = False
    allowlist_domains: list[str] = []


class Permissions(Struct):
    tool_tiers_allowed: list[Tier] = []
    destructive_requires_approval: bool = True
    network: Network = field(default_factory=Network)
    allowed_read_paths: list[str] = []
    allowed_write_paths: list[str] = []


class Contract(Struct):
    skill_id: Annotated[str, Meta(pattern=r"\S")]
    version: str | int | float | None = None
    intent: str = ""
    routing: Routing = field(default_factory=Routing)
    permissions: Permissions = field(default_factory=Permissions)
    inputs_schema: dict[str, Any] | bool | None = None
    outputs_schema: dict[str, Any] | bool | None = None
    verification: Any = None


class Skill(Struct):
    path: str
    contract: Contract
    score: float | None = None
    """Set when there is a query."""


class Skills(Struct):
    skills: list[Skill]
    broken: list[str]
    """What is wrong with each folder that holds no usable skill."""


def skill_folders(folder: Folder) -> list[str]:
    return [
        f"{parent}/{name}"
        for parent in layout.SKILL_FOLDERS
        for name in folder.names_in(parent)
        if not name.startswith(".") and (folder.root / parent / name).is_dir()
    ]


def index(folder: Folder) -> Skills:
    """By id."""
    found: dict[str, Skill] = {}
    broken = []
    for path in skill_folders(folder):
        if path.rpartition("/")[2].startswith("_"):
            continue
        try:
            if not path.isprintable():
                raise InvalidRequest(f"{path!a} has a name that is not printable UTF-8: rename it")
            contract = _read_contract(folder, f"{path}/contract.json")
            if first := found.get(contract.skill_id):
                raise InvalidRequest(f"{path}: {first.path} has the id {contract.skill_id!r} too")
            found[contract.skill_id] = Skill(path, contract)
        except (EpigraphError, OSError) as error:
            broken.append(str(error))
    return Skills([found[id] for id in sorted(found)], broken)


def rank(folder: Folder, indexed: Skills, query: str) -> Skills:
    """Those that share a word with the query, best first. Rare words count for more."""
    stem = Stemmer("english").stemWords

    def words(*texts: str) -> set[str]:
        found = re.findall(r"[^\W_]+", " ".join(texts).casefold())
        return set(stem([word for word in found if word not in _FILLER]))

    def met(triggers: list[str]) -> int:
        return sum(bool(trigger) and trigger <= asked for trigger in map(words, triggers))

    asked, broken, matches = words(query), [*indexed.broken], []
    for skill in indexed.skills:
        contract = skill.contract
        try:
            prose = asked & words(folder.read(f"{skill.path}/SKILL.md"))
        except (EpigraphError, OSError) as error:
            broken.append(str(error))
            continue
        declared = words(contract.skill_id, contract.intent, *contract.routing.positive_triggers)
        weights = dict.fromkeys(prose, _PROSE_WEIGHT) | dict.fromkeys(asked & declared, 1.0)
        if weights and not met(contract.routing.negative_triggers):
            matches.append((skill, weights))
    spread = Counter(word for _, weights in matches for word in weights)
    rarity = {word: math.log(1 + len(indexed.skills) / count) for word, count in spread.items()}
    ranked = []
    for skill, weights in matches:
        score = math.fsum(rarity[word] * weight for word, weight in weights.items())
        score *= 1 + _TRIGGER_WEIGHT * met(skill.contract.routing.positive_triggers)
        ranked.append(replace(skill, score=round(score, 3)))
    return Skills(sorted(ranked, key=lambda skill: -(skill.score or 0)), broken)


def _read_contract(folder: Folder, path: str) -> Contract:
    if not (text := folder.read(path)):
        raise InvalidRequest(f'{path} is missing or empty: it needs at least {{"skill_id": "…"}}')
    return parse_json(text, Contract, path)
