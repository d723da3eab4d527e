import inspect
import json
import random
import textwrap
import uuid
from pathlib import Path

import pytest

from epigraph.client.search.tokens import cached, count_tokens, counter

_random = random.Random(1)
TEXTS = {
    "manual": (Path(__file__).parents[3] / "docs/guides/graphs.md").read_text(),
    "chat": "We moved to Denver in March, and honestly I haven't missed the winters by the sea."
    " My sister is visiting next week, so we'll probably try that little place near the station.",
    "python": inspect.getsource(textwrap),
    "json": json.dumps([{"type": "Service", "port": 8000 + n, "owner": "ops"} for n in range(40)]),
    "ids": " ".join(str(uuid.UUID(int=_random.getrandbits(128))) for _ in range(50)),
    "chinese": "数据库连接失败之后。我们把服务迁移到了新的机房。下周一开会讨论预算和发布计划。",
    "japanese": "接続に失敗したので、来週の月曜日に新しいサーバーへ移行する予定です。",
    "korean": "데이터베이스 연결에 실패해서 다음 주 월요일에 새 서버로 옮길 예정입니다.",
    "russian": "После сбоя базы данных мы перенесли службу на новый сервер и обсудили бюджет.",
}


@pytest.fixture(scope="module")
def gpt2():
    return counter("openai-community/gpt2")[1]


@pytest.mark.parametrize("kind", TEXTS)
def test_the_default_count_is_gpt2s(gpt2, kind):
    assert 0 <= count_tokens(TEXTS[kind]) - gpt2(TEXTS[kind]) <= 1


@pytest.mark.parametrize("text", ["", "字", "🙂", "ሰላም", "it's", "=" * 999, "ab" * 999, " " * 999])
def test_it_is_never_less_for_lone_characters_and_long_runs(gpt2, text):
    assert gpt2(text) <= count_tokens(text) <= gpt2(text) * 1.05 + 10


@pytest.mark.parametrize("is_thin", [False, True])
def test_counting_by_lines_changes_no_count(monkeypatch, is_thin):
    monkeypatch.setattr("epigraph.client.search.tokens.is_thin_client", lambda: is_thin)
    pieces = ["\n", "\n", " ", "\t", "\r", "\x1c", "\xa0", "\u2028", "a", "'s", "1", "[", ".", "字"]
    texts = ["".join(_random.choices(pieces, k=8)) for _ in range(3000)]
    count = cached(count_tokens)
    for text in [*texts, *TEXTS.values(), "a line\n" * 5000]:
        assert count(text) == count_tokens(text), text
