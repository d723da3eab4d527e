"""The chat client changes only the parameter that an endpoint refuses, and remembers that."""

import pytest

from epigraph import LanguageModel, ModelFailed
from tests.support.taxonomy import completion

NOTHING = {"facts": []}


def refusing(message, is_refused):
    def reply(request):
        if is_refused(request.body):
            return request.answer({"error": {"message": message}}, 400)
        return request.answer(completion(NOTHING))

    return reply


def options(request):
    body = {key: it for key, it in request.body.items() if key not in ("model", "messages")}
    return body | {"response_format": body.get("response_format", {}).get("type")}


@pytest.mark.parametrize(
    ("message", "is_refused", "change"),
    [
        (
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
            lambda body: "max_tokens" in body,
            {"max_tokens": ..., "max_completion_tokens": 4096},
        ),
        ("'temperature' does not support 0", lambda it: "temperature" in it, {"temperature": ...}),
        (
            "max_tokens must be at most 2048",
            lambda it: it["max_tokens"] > 2048,
            {"max_tokens": 2048},
        ),
        (
            "This response_format type is unavailable now",
            lambda body: body["response_format"]["type"] == "json_schema",
            {"response_format": "json_object"},
        ),
    ],
)
def test_one_parameter_changes_once(operator, web, request, message, is_refused, change):
    web.replies += [refusing(message, is_refused)]
    operator.graph("chat").learn(
        ["Hello", "Again"], model=LanguageModel(web.url, request.node.name)
    )
    first, *later = map(options, web.requests)
    assert later == 2 * [{key: it for key, it in (first | change).items() if it is not ...}]


def test_a_refusal_for_another_reason_changes_nothing(operator, web):
    web.replies += [refusing("The prompt was flagged", lambda body: True)]
    with pytest.raises(ModelFailed, match="flagged"):
        operator.graph("chat").learn("Hello", model=LanguageModel(web.url, "strict"))
    assert len(web.requests) == 1


def test_a_model_that_thinks_gets_a_higher_limit(operator, web):
    def think(request):
        cut = {"finish_reason": "length", "message": {"content": "", "reasoning_content": "Hm"}}
        enough = request.body["max_tokens"] > 10_000
        request.answer(completion(NOTHING) if enough else {"choices": [cut]})

    web.replies += [think]
    operator.graph("chat").learn(["Hello", "Again"], model=LanguageModel(web.url, "thinker"))
    assert [it.body["max_tokens"] for it in web.requests] == [4096, 32_768, 32_768]


@pytest.mark.parametrize("prompt", [120, 404])
def test_the_length_of_the_prompt_is_not_taken_for_the_limit(operator, web, prompt):
    message = (
        f"The maximum context length is 4096 tokens. However, you requested {prompt + 4096} tokens"
        f" ({prompt} in the messages, 4096 in the completion)."
    )
    web.replies += [refusing(message, lambda body: prompt + body["max_tokens"] > 4096)]
    operator.graph("chat").learn(["Hello", "Again"], model=LanguageModel(web.url, f"m{prompt}"))
    assert [it.body["max_tokens"] for it in web.requests] == [4096, 2048, 2048]
