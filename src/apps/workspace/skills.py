"""Finds a workspace's skills, and ranks them for a query."""

import math
from collections import Counter
from collections.abc import Container, Iterator
from typing import Annotated, Any

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from ...shared.errors import EpigraphError, InvalidRequest
from ...shared.front_matter import split_front_matter
from ...shared.words import content_terms
from . import layout, markdown
from .config import parse_json
from .folder import Folder, lines_of
from .policy.reading import Tier

_FILES = frozenset(["skill.md", "contract.json"])
_MAX_DEPTH = 3  # as in skills/SOURCE/CATEGORY/NAME
_MAX_INTENT_CHARS = 1024  # every skill's intent goes into the context pack
_TRIGGER_WEIGHT = 3  # matching a whole trigger counts for more than matching its words
_PROSE_WEIGHT = 0.25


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
    """The contents of a skill's contract.json."""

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
    """How well it matches the query. None if there was no query."""


class Skills(Struct):
    skills: list[Skill]
    broken: list[str]
    """What is wrong with each folder that holds no usable skill."""


def skill_folders(folder: Folder) -> list[str]:
    """Returns the paths of the skills' folders.

    A folder with neither a SKILL.md nor a contract.json may be a collection, so it is searched too.
    """

    def below(parent: str, depth: int) -> Iterator[str]:
        for name in folder.names_in(parent):
            path = f"{parent}/{name}"
            if not name.startswith(".") and (folder.root / path).is_dir():
                is_skill = not _FILES.isdisjoint(map(str.lower, folder.names_in(path)))
                inside = [] if is_skill or depth == _MAX_DEPTH else [*below(path, depth + 1)]
                yield from inside or ([path] if is_skill or depth == 1 else [])

    return [path for parent in layout.SKILL_FOLDERS for path in below(parent, 1)]


def index(folder: Folder) -> Skills:
    """Returns every skill, sorted by id, and a message for each one that is broken."""
    found: dict[str, Skill] = {}
    broken = []
    for path in skill_folders(folder):
        if "/_" in path:
            continue
        try:
            if not path.isprintable():
                raise InvalidRequest(f"{path!a} has a name that is not printable UTF-8: rename it")
            contract = _read_contract(folder, path, found)
            if first := found.get(contract.skill_id):
                if path.startswith(layout.HOST_SKILLS):
                    continue  # people copy or link their skills to where the host finds them
                raise InvalidRequest(f"{path}: {first.path} has the id {contract.skill_id!r} too")
            found[contract.skill_id] = Skill(path, contract)
        except (EpigraphError, OSError) as error:
            broken.append(str(error))
    return Skills([found[id] for id in sorted(found)], broken)


def rank(folder: Folder, indexed: Skills, query: str) -> Skills:
    """Returns the skills that share a word with the query, best first. Rare words count more."""

    def words(*texts: str) -> set[str]:
        return content_terms(" ".join(texts))

    def met(triggers: list[str]) -> int:
        return sum(bool(trigger) and trigger <= asked for trigger in map(words, triggers))

    asked, broken, matches = words(query), [*indexed.broken], []
    for skill in indexed.skills:
        contract = skill.contract
        try:
            prose = asked & words(_instructions(folder, skill.path))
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


def _instructions(folder: Folder, path: str) -> str:
    names = [name for name in folder.names_in(path) if name.lower() == "skill.md"]
    return folder.read(f"{path}/{names[0]}") if names else ""


def _read_contract(folder: Folder, path: str, taken: Container[str]) -> Contract:
    """Returns a skill's contract.json, or else a contract made from SKILL.md's front matter."""
    if text := folder.read(f"{path}/contract.json"):
        return parse_json(text, Contract, f"{path}/contract.json")
    if not (text := _instructions(folder, path)):
        raise InvalidRequest(f"{path} needs a SKILL.md or a contract.json that is not empty")
    fields, body = split_front_matter(text)
    name = fields.get("name")
    is_free = name not in taken or path.startswith(layout.HOST_SKILLS)
    id = name if name and is_free else path.partition("skills/")[2]
    if not (intent := fields.get("description")):
        first = next((it for it in markdown.blocks(body) if it.kind == "paragraph"), None)
        intent = " ".join(lines_of(body)[first.start : first.end]) if first else ""
    return Contract(id, fields.get("version"), intent[:_MAX_INTENT_CHARS])
