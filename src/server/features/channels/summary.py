"""Summarizes a conversation by choosing its most representative sentences, with no model."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from ....shared.words import terms_of

SUMMARY_CHARS = 600  # about what a sentence embedding model reads

_SENTENCE_CHARS = 300
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])|\n+")


def summarize(texts: Sequence[str]) -> str:
    sentences = list(
        dict.fromkeys(
            " ".join(sentence.split())[:_SENTENCE_CHARS]
            for text in texts
            for sentence in _SENTENCE_END.split(text)
            if sentence.strip()
        )
    )
    if len(whole := " ".join(sentences)) <= SUMMARY_CHARS:
        return whole

    words = [set(terms_of(sentence)) for sentence in sentences]
    spread = Counter(word for sentence in words for word in sentence)
    # Words that recur, but not in every sentence, show the subject. Short words are mostly grammar.
    weights = {
        word: math.log1p(count)
        * math.log1p(len(sentences) / count)
        * min(len(word.encode()), 6) ** 2
        for word, count in spread.items()
    }

    def score(at: int) -> float:
        return sum(weights[word] for word in words[at]) / math.sqrt(len(sentences[at]) + 40)

    chosen: list[int] = []
    room = SUMMARY_CHARS
    while fitting := [at for at, s in enumerate(sentences) if len(s) <= room and at not in chosen]:
        best = max(fitting, key=score)
        if chosen and not score(best):
            break
        chosen.append(best)
        room -= len(sentences[best]) + 1
        # A later sentence gains nothing from words that the summary already has.
        weights.update(dict.fromkeys(words[best], 0))
    return " ".join(sentences[at] for at in sorted(chosen))
