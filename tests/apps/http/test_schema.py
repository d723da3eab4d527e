"""Requests that Schemathesis makes up from the OpenAPI document get the answers that it promises.

For a longer search, set EPIGRAPH_FUZZ_EXAMPLES to the requests for each operation and mode.
"""

import os
from collections import Counter
from functools import partial

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from epigraph.shared.contracts.table import OPERATIONS
from epigraph.shared.names import Kind

EXAMPLES = int(os.environ.get("EPIGRAPH_FUZZ_EXAMPLES", 3))

# Not that all valid requests succeed: a schema cannot say which nodes or agents exist.
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
    checks.negative_data_rejection,
]


def furnish(operator, path, name):
    """Fields that point an operation at things which exist, so that it gets past looking."""
    operation = OPERATIONS.get(path.removeprefix("/ops/"))
    if operation and Kind.OTHER not in operation.kinds:
        operator.op("channel.group", graph=f"channel:group:{name}")
        return {"graph": f"channel:group:{name}"}
    edits = [{"op": "node", "id": id, "properties": {"n": 1}} for id in "ab"]
    edits.append({"op": "edge", "source": "a", "target": "b", "properties": {}})
    operator.op("batch.apply", graph=name, edits=edits)
    task = operator.op("intent.create", graph=name, node_type="task")["id"]
    return {"graph": name, "id": "a", "source": "a", "target": "b"} | dict.fromkeys(
        ["node_id", "root_node_id", "from_node_id"], task
    )


def aim(case, existing):
    for fields in (case.body, case.query, case.path_parameters):
        if isinstance(fields, dict):
            fields.update((name, existing[name]) for name in fields.keys() & existing.keys())
            if fields.get("wait"):
                fields["wait"] = type(fields["wait"])(0)
    if case.operation.query:
        case.query = {"graph": existing["graph"]}
    return case


def statuses_of(gateway, cases):
    statuses, token = Counter(), {"Authorization": f"Bearer {gateway.operator.token}"}

    @seed(1)
    @settings(
        max_examples=EXAMPLES,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases)
    def send(case):
        # Schemathesis 4.32 rewrites a tuple in a reply's schema to a form that it then rejects.
        has_tuple = "prefixItems" in str(case.operation.definition.raw["responses"])
        skipped = [checks.response_schema_conformance] if has_tuple else []
        response = case.call_and_validate(
            gateway.url, headers=token, checks=CHECKS, excluded_checks=skipped
        )
        statuses[response.status_code] += 1

    send()
    return statuses


@pytest.mark.timeout(40 * EXAMPLES)
@pytest.mark.parametrize("mode", GenerationMode)
def test_replies_keep_to_the_document(gateway, mode):
    schema = schemathesis.openapi.from_dict(gateway.operator.get("/openapi.json").json())
    schema.config.generation.update(with_security_parameters=False)  # or most would end at 401
    finite = schema.exclude(path_regex="^/feeds/")
    statuses = Counter()
    for number, loaded in enumerate(finite.get_all_operations()):
        operation = loaded.ok()
        cases = operation.as_strategy(generation_mode=mode)
        if mode is GenerationMode.POSITIVE:
            existing = furnish(gateway.operator, operation.path, f"fuzzed-{number}")
            statuses += statuses_of(gateway, cases.map(partial(aim, existing=existing)))
        elif operation.body or operation.query:
            statuses += statuses_of(gateway, cases)
    assert statuses.most_common(1)[0][0] == (200 if mode is GenerationMode.POSITIVE else 400)
