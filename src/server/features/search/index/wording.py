"""What the wording of a node or of a query shows. The patterns know English only.

A node's traits are found once, when it is indexed, and are kept as bits in one column.
"""

import re
from functools import cache
from typing import NamedTuple

from .....shared.periods import Period
from .....shared.words import content_terms
from .documents import Document

USER = "user"
"""The sender, and the subject of facts, that "I", "me" and "my" stand for in a query."""

# Traits of a message's text
HAS_QUESTION = 1 << 0
ENDS_IN_QUESTION = 1 << 1
FIRST_PERSON = 1 << 2
TELLS_TIME = 1 << 3
TELLS_CHANGE = 1 << 4  # of a fact's text too
INSTRUCTION = 1 << 5  # the user's "always" or "never"
PREFERENCE = 1 << 6  # the user's "I prefer"
# Traits of any node
OF_USER = 1 << 7  # the user sent it, or it is a fact about the user, or the user's entity
FACT = 1 << 8
PINNED = 1 << 9
STATE = 1 << 10  # it holds for a while, and is not an event at one moment
DATED = 1 << 11  # it has an `at` of its own
BARE = 1 << 12  # an entity or an empty node, which has nothing but a name
SUMMARY = 1 << 13  # the record of a closed conversation
OF_ASSISTANT = 1 << 14  # an assistant sent it to its user
MAY_LAST = 1 << 15  # a fact that is not in the past tense, so it may hold though it has no key

_CHANGE = re.compile(
    r"\b(?:now|recently|updated?|changed?|increased|decreased|reduced|extended|moved|switched"
    r"|rescheduled|adjusted|no longer|anymore|instead|actually)\b"
)
_PAST_TENSE = re.compile(
    r"^(?:(?!is |has |are )\S+ ){0,3}(?:\w{2,}[^e\W]ed|was|were|went|had|took|got|made|saw|met|ran"
    r"|ate|did|bought|sold|left|lost|won|gave|came|flew|drove|paid|spent|began|broke|fell|found|wrote)\b"
)
_MESSAGE_PATTERNS = {
    HAS_QUESTION: re.compile("[?\uff1f\u061f]"),
    ENDS_IN_QUESTION: re.compile(r"[?\uff1f\u061f]\W{0,4}\Z"),
    FIRST_PERSON: re.compile(r"\b(?:i|me|my|we|our)\b"),
    TELLS_TIME: re.compile(
        r"\b(?:(?:yester|to|mon|tues|wednes|thurs|fri|satur|sun)day|tonight|tomorrow|ago|last|next"
        r"|recently|weekend|(?:week|month|year)s?)\b"
    ),
    TELLS_CHANGE: _CHANGE,
}
_USER_PATTERNS = {
    INSTRUCTION: re.compile(
        r"(?:(?:^|[.!?\n])\s{0,4}|\b(?:please|should|must|to) )(?:always|never(?! mind))\b"
        r"|\b(?:from now on|going forward|don't ever)\b"
    ),
    PREFERENCE: re.compile(
        r"\bi(?: really| generally| usually| always|'d| would)? (?:prefer|rather)\b"
        r"|\bi(?: really)? (?:like|hate|dislike|don't like|can't stand)\b"
    ),
}

# Words that a question may hold and still be about nothing but a time, or about the user.
_ASKING_WORDS = """
    happen go going went on up all else new everything anything something things stuff tell told
    show list give remind summarize summarise summary recap overview please know remember recall
    far during over since before after until till between through around early late mid ve ll d m
"""
_TIMELINE_WORDS = """
    doing done timeline events activities life day week weekend month year talk discuss say said
    mention chat ask plan schedule agenda coming like change get
"""
_PLAN_WORDS = "plan upcoming coming next schedule calendar agenda soon got get event"
_PROFILE_WORDS = "myself facts profile learn describe stored saved memory information details got"

_ASKS_FOR_TIME = re.compile(r"^\W*(?:when|how long)\b|\b(?:what|which) (?:year|month|day|date)")
_LOOKS_BACK = re.compile(
    r"\b(?:did|was|were|had|has|have i|have we|happened|mention\w*|summar\w*)\b"
)
_ASKS_ASSISTANT = re.compile(
    r"\bdid you\b|\byou(?:'ve| had| have)? (?:said|told|gave|wrote|sent|made|\w{3,}ed)\b"
    r"|\byour (?:answer|advice|suggestion|recommendation)"
)
_FAMILY = r"\b(?:m[ou]m|dad|grand[mp]a|the (?:kids|baby|dog|cat))\b"  # these imply "my"
_ABOUT_USER = re.compile(
    rf"\bmy\b|\b(?:am|was|did|have|had|should) i\b|(?<!how )\bdo i\b|{_FAMILY}"
)
_ABOUT_ME = re.compile(r"\b(?:me|myself|who am i|my profile)\b")
_LATEST = re.compile(
    r"^\W*when\b.*\blast\b|\b(?:last time|most recent(?:ly)?|latest)\b|\bmy last\b"
)
_EARLIEST = re.compile(r"^\W*when\b.*\bfirst\b|\b(?:first time|earliest)\b|\bmy first\b")
_HOW_TO = re.compile(r"\b(?:how (?:do|can|could|should|would) (?:i|we)|how to)\b")
_OWN_LIFE = re.compile(
    r"\b(?:my|our|i've|(?:do|did|am|was|have|had|are|were|should) (?:i|we)"
    r"|(?:i|we) (?:was|were|had|\w+ed))\b"
    r"|^\W*(?:please )?(?:suggest|recommend|pick|choose|find|plan|book|order|any ideas|need an?)\b"
    rf"|^\W*(?:(?:can|could) i|(?:is it )?(?:ok|okay|safe) to)\b|{_FAMILY}"
)
_COUNT = re.compile(r"\bhow (?:many times|often)\b|\b(?:every|each) time\b")
_PLANS = re.compile(r"\b(?:plans?|planned|upcoming|coming up|next|scheduled|will i|am i going)\b")
_BEFORE = re.compile(
    r"\b(?:before|prior to|previous(?:ly)?|former(?:ly)?|(?<!is )used? to|my old)\b"
)
_AFTER = re.compile(r"\bafter\b")


def traits_of(document: Document) -> int:
    """Returns the bits of all the traits that a node has."""
    properties = document.properties
    traits = DATED if document.at else 0
    if document.end < float("inf"):
        traits |= STATE
    if document.is_message:
        text = properties["text"].lower().replace("\u2019", "'")
        role = properties.get("role", properties["sender"])
        is_user = role == USER
        patterns = _MESSAGE_PATTERNS | _USER_PATTERNS if is_user else _MESSAGE_PATTERNS
        found = (trait for trait, pattern in patterns.items() if pattern.search(text))
        return traits | sum(found) | OF_USER * is_user | OF_ASSISTANT * (role == "assistant")
    if properties.get("type") == "Fact":
        about, is_pinned = properties.get("about"), properties.get("pinned") is True
        traits |= FACT | PINNED * is_pinned | STATE * bool(is_pinned or properties.get("key"))
        subjects = about if isinstance(about, list) else []
        traits |= OF_USER * any(str(it).lower() == USER for it in subjects)  # a model writes "User"
        text = str(properties.get("text")).lower()
        traits |= MAY_LAST * (not _PAST_TENSE.search(text))
        return traits | TELLS_CHANGE * bool(_CHANGE.search(text))
    traits |= OF_USER * (document.id.lower() == USER and bool(properties.get("observations")))
    return traits | BARE * document.is_bare | SUMMARY * document.in_channel


class Cues(NamedTuple):
    """What the wording of a query says about the answer that it wants."""

    first_person: bool
    about_user: bool
    """Whether it asks about the user: "Am I married?" does, and "How do I boil rice?" not."""
    asks_assistant: bool
    """Whether it asks what the assistant said, as "Which book did you suggest?" does."""
    asks_for_time: bool
    looks_back: bool
    """Whether it asks about the past. If not, the user's standing instructions may apply to it."""
    wants_timeline: bool
    """Whether it names a period and no subject, as "What happened in July?" does."""
    wants_profile: bool
    """Whether it asks what is known of the user."""
    order: int
    """1 if it asks for the latest occurrence of something, -1 for the first, and otherwise 0."""
    direction: int
    """-1 if it asks what came before something other than a date, 1 for after, and otherwise 0."""
    is_personal: bool
    """Whether it asks about the user's own life, or for a suggestion that should suit them."""
    counts: bool
    """Whether it asks how often something happened."""
    asks_for_plans: bool
    wants_plans: bool
    """Whether it asks for plans and names no subject, as "Anything coming up?" does."""
    asks_for_changes: bool


def cues_of(query: str, terms: list[str], period: Period | None) -> Cues:
    """Returns the cues of a query, given its terms and the period that it names."""
    text = period.other_words if period else query.lower()
    subject = content_terms(text) if period else {*terms}
    first_person = bool(_MESSAGE_PATTERNS[FIRST_PERSON].search(text))
    about_me = not period and _ABOUT_ME.search(text)
    return Cues(
        first_person,
        bool(_ABOUT_USER.search(text)),
        bool(_ASKS_ASSISTANT.search(text)),
        bool(_ASKS_FOR_TIME.search(text)),
        bool(_LOOKS_BACK.search(text)),
        bool(period) and subject <= _filler(_TIMELINE_WORDS),
        bool(about_me) and content_terms(text) <= _filler(_PROFILE_WORDS),
        1 if _LATEST.search(text) else -1 if _EARLIEST.search(text) else 0,
        0 if period else -1 if _BEFORE.search(text) else 1 if _AFTER.search(text) else 0,
        (bool(_OWN_LIFE.search(text)) and not _HOW_TO.search(text))
        or (first_person and bool(_LOOKS_BACK.search(text) or period)),
        bool(_COUNT.search(text)),
        bool(_PLANS.search(text)),
        not period and bool(_PLANS.search(text)) and subject <= _filler(_PLAN_WORDS),
        not subject.isdisjoint(("chang", "new")),
    )


@cache
def _filler(words: str) -> set[str]:
    return content_terms(_ASKING_WORDS + words)
