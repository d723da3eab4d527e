"""python -m reliability.canary.purges

Every piece of text in this campaign is a unique made-up word that belongs to one or two people.
Random steps write, rename, merge, learn, compact, mirror and purge. After each step, the decrypted
files of the daemon and of its mirror must hold no word of a purged person, and all of the others'.
"""

import json
import re
import shlex
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from typing import Any

import click

from epigraph import LanguageModel
from epigraph.shared.parts import part_id
from tests.support import stores
from tests.support.daemons import Daemon, daemon_maker

from ..campaign import Figures, campaign, require

_GRAPH = "global:people"
_WORD = re.compile(rb"zq[0-9a-f]{10}qz")
_LEAST_PEOPLE = 3


@dataclass(eq=False)
class _Person:
    names: list[str]
    """Every id that the person's node has had. The last is the present one."""
    words: set[str] = field(default_factory=set)
    """What a purge of this person must erase, besides the names."""
    lasting: set[str] = field(default_factory=set)
    """Those of the words that only a removal or a purge of this person may take away."""
    facts: list[tuple[str, str]] = field(default_factory=list)
    """The text and key of each fact that was remembered."""
    exists: bool = True

    @property
    def id(self) -> str:
        return self.names[-1]


class _Trial:
    def __init__(self, origin: Daemon, mirror: Daemon, folder: Path, random: Random) -> None:
        self.purged: set[str] = set()
        self._origin, self._mirror, self._random = origin, mirror, random
        self._client, self._mirror_client = origin.connect_sync(), mirror.connect_sync()
        self._graph = self._client.graph(_GRAPH)
        self._people: list[_Person] = []
        self._reply = folder / "reply.json"
        command = shlex.join(["sh", "-c", 'cat > /dev/null; cat "$0"', str(self._reply)])
        self._model = LanguageModel(command=command)

    def close(self) -> None:
        self._client.close()
        self._mirror_client.close()

    def step(self) -> str:
        """Take a random step, and return its name."""
        while len(self._existing()) < _LEAST_PEOPLE:
            self._people.append(person := _Person([self._word()]))
            self._graph.add_node(person.id, {self._word(person): self._lasting_word(person)})
        (step,) = self._random.choices([*_STEPS], [*_STEPS.values()])
        step(self, *self._random.sample(self._existing(), 2))
        return step.__name__

    def check(self, step: str) -> None:
        for name, daemon in (("daemon", self._origin), ("mirror", self._mirror)):
            found = {
                file.name: {word.decode() for word in _WORD.findall(stores.contents(file))}
                for file in daemon.data.rglob("*")
            }
            leaks = {file: words & self.purged for file, words in found.items()}
            leaks = {file: sorted(words) for file, words in leaks.items() if words}
            require(not leaks, f"after {step}, the {name}'s files hold purged words: {leaks}")
        present = repr(self._graph.nodes())
        lost = [word for it in self._existing() for word in it.lasting if word not in present]
        require(not lost, f"after {step}, words are gone that nobody purged: {lost}")

    def check_search_works(self) -> None:
        """The control: the same search must find the words of people who were not purged."""
        self.pull()
        for daemon in (self._origin, self._mirror):
            for person in self._existing():
                require(stores.files_holding(daemon.data, person.id), "the search finds nothing")

    def write(self, person: _Person, other: _Person) -> None:
        cause = self._word(person)
        self._graph.update_node(person.id, {"note": self._word(person)}, cause=cause)
        self._graph.add_edge(person.id, other.id, {"why": self._word(person, other)})

    def add_part(self, person: _Person, _: _Person) -> None:
        part = part_id(person.id, self._word(person))
        self._graph.add_node(part, {"text": self._lasting_word(person)})

    def remember(self, person: _Person, _: _Person) -> None:
        """Repeats and rivals arrive in any order of time, so facts are joined and cut in two."""
        if not person.facts or self._random.random() < 0.4:
            person.facts.append((self._word(person), self._random.choice(["home", "job"])))
            text, key = person.facts[-1]
        else:
            text, key = self._random.choice(person.facts)
        at = datetime(self._random.randrange(2000, 2020), 1, 1, tzinfo=UTC)
        self._graph.remember(text, about=[person.id], key=key, at=at)

    def retract(self, person: _Person, _: _Person) -> None:
        self._graph.retract(self._graph.remember(self._word(person), about=[person.id]).id)

    def learn(self, speaker: _Person, other: _Person) -> None:
        subject = self._random.choice([speaker, other])
        fact = {"subject": subject.id, "text": self._lasting_word(subject), "entities": []}
        self._reply.write_text(json.dumps({"facts": [fact | {"since": None, "ends": []}]}))
        said = f"{subject.id} has {self._word(speaker, subject)}"
        learned = self._graph.learn([said], speaker=speaker.id, model=self._model)
        require(learned, "nothing was learned")

    def rename(self, person: _Person, _: _Person) -> None:
        new, cause = self._word(), self._random.choice([None, "a correction"])
        self._graph.supersede_node(person.id, new, cause=cause)
        person.names.append(new)

    def merge(self, person: _Person, other: _Person) -> None:
        self._graph.supersede_node(other.id, person.id)
        self._people.remove(other)
        person.names[:0] = other.names
        person.words |= other.words
        person.lasting |= other.lasting
        person.facts += other.facts

    def remove(self, person: _Person, _: _Person) -> None:
        self._graph.remove_node(person.id)
        person.exists = False

    def compact(self, *_: _Person) -> None:
        first, last = self._graph.horizon().version, self._graph.version()
        self._graph.compact(before=self._random.choice([last, self._random.randint(first, last)]))

    def checkpoint(self, *_: _Person) -> None:
        self._client.checkpoint()
        self._mirror_client.checkpoint()

    def search(self, person: _Person, _: _Person) -> None:
        self._client.search(person.id)

    def restart(self, *_: _Person) -> None:
        self._origin.restart(kill=self._random.random() < 0.5)

    def pull(self, *_: _Person) -> None:
        self._mirror_client.mirrors.pull(self._client, _GRAPH)

    def purge(self, *_: _Person) -> None:
        """Purge someone, who may have been removed, by any name that they have had."""
        self._people.remove(person := self._random.choice(self._people))
        self._graph.purge(self._random.choice(person.names))
        self.purged.update(person.names, person.words)
        self.pull()

    def purge_fact(self, person: _Person, _: _Person) -> None:
        if person.facts:
            text, key = self._random.choice(person.facts)
            halves = [it for it in self._graph.facts(history=True) if it.text == text]
            self._graph.purge(self._random.choice(halves).id)
            person.facts.remove((text, key))
            self.purged.add(text)
            self.pull()

    def purge_all(self) -> None:
        self._graph.purge_all()
        for person in self._people:
            self.purged.update(person.names, person.words)
        self._people.clear()
        self.pull()

    def _existing(self) -> list[_Person]:
        return [person for person in self._people if person.exists]

    def _word(self, *owners: _Person) -> str:
        word = f"zq{self._random.randbytes(5).hex()}qz"
        for owner in owners:
            owner.words.add(word)
        return word

    def _lasting_word(self, owner: _Person) -> str:
        owner.lasting.add(word := self._word(owner))
        return word


_STEPS: dict[Callable[..., Any], float] = {
    _Trial.write: 3,
    _Trial.add_part: 1,
    _Trial.remember: 6,
    _Trial.retract: 1,
    _Trial.learn: 2,
    _Trial.rename: 3,
    _Trial.merge: 2,
    _Trial.remove: 1,
    _Trial.compact: 1.5,
    _Trial.checkpoint: 1,
    _Trial.search: 0.5,
    _Trial.restart: 0.2,
    _Trial.pull: 2,
    _Trial.purge: 2,
    _Trial.purge_fact: 1,
}
"""Each step, with how often it is taken."""


@campaign
@click.option("--steps", default=1000, help="How many random steps to take.")
def main(seed: int, steps: int) -> Figures:
    """Purge people at random, and search every file for what they left."""
    taken: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder, daemon_maker() as make_daemon:
        origin, mirror = make_daemon(), make_daemon()
        trial = _Trial(origin, mirror, Path(folder), Random(seed))
        try:
            for number in range(steps):
                taken[step := trial.step()] += 1
                trial.check(f"step {number}, {step}")
            trial.check_search_works()
            for daemon in (origin, mirror):
                daemon.run("verify", daemon.data)
            trial.purge_all()
            trial.check("purge_all")
        finally:
            trial.close()
    return {"steps": dict(sorted(taken.items())), "purged_words": len(trial.purged)}


if __name__ == "__main__":
    main()
