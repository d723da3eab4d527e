"""Files that sync and people both write in: daily logs, MEMORY.md and BRAIN.md.

Sync's lines follow a notice, and end with a seal that holds a checksum of each. Any line that the
seal does not list is a person's, wherever it stands, so no record elsewhere is needed to tell.
"""

from typing import NamedTuple
from zlib import crc32

from .folder import lines_of, text_of

NOTICE = "<!-- Sync writes the lines below. What you type among them moves above this line. -->"
_SEAL = "<!-- seal "


class Parts(NamedTuple):
    typed: str
    generated: list[str]

    def __str__(self) -> str:
        if not self.generated:
            return self.typed
        seal = f"{_SEAL}{' '.join(map(_checksum, self.generated))} -->"
        gap = "\n" if self.typed else ""
        return self.typed + gap + text_of([NOTICE, *self.generated, seal])


def split(text: str) -> Parts:
    if NOTICE not in text:
        return Parts(text, [])
    typed: list[str] = []
    generated: list[str] = []
    lines = lines_of(text)
    sealed = {word for line in lines if line.startswith(_SEAL) for word in line.split()}
    below = False
    for line in lines:
        if line.startswith(NOTICE):
            below = True
            if typed and not typed[-1]:
                typed.pop()
            typed += filter(None, [line.removeprefix(NOTICE).strip()])
        elif line.startswith(_SEAL):
            below = False
            typed += filter(None, [line.partition("-->")[2].strip()])
        elif below and _checksum(line) in sealed:
            generated.append(line)
        else:
            typed.append(line)
    return Parts(text_of(typed), generated)


def _checksum(line: str) -> str:
    return f"{crc32(line.rstrip().encode()):08x}"  # editors trim the ends of lines
