"""The schemas, the gateway's types and a real daemon accept the same requests."""

import json
from collections import Counter
from contextlib import closing

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from epigraph.apps.contracts.connection import RawConnection
from epigraph.apps.contracts.examples import TASK
from epigraph.client.net.dialer import Dialer
from epigraph.shared.contracts.table import OPERATIONS
from epigraph.shared.wire.auth import Credentials
from epigraph.shared.wire.placement import parse_endpoint
from tools.contracts.catalogue import catalogue

JUNK = [None, True, -1, 0.5, "", "text", [], ["text"], {}, {"colour": "red"}]
TIMES = ["2030-01-31T12:00:00Z", "2030-01-31T12:00:00.5+02:00", "2030-01-31T12:00:00", "2030-01-31"]
TEXTS = ["a", "é\U0001f680", TASK, "AAAA", "AA==", "A", "x-a.b"]


class Inventor:
    """Makes documents on and around the edges of a schema."""

    def __init__(self, schemas, random):
        self.schemas, self.random = schemas, random

    def near(self, path, schema):
        pick, rarely = self.random.choice, lambda: self.random.random() < 0.04
        if "$ref" in schema:
            return self.near(*self.schemas.resolve(path, schema["$ref"]))
        if rarely():
            return pick(JUNK)
        match schema:
            case {"anyOf": options}:
                return self.near(path, pick(options))
            case {"enum": values}:
                return pick(values)
            case {"properties": fields}:
                required = schema.get("required", ())
                return {
                    name: self.near(path, field)
                    for name, field in (fields | {"colour": {}} if rarely() else fields).items()
                    if (not rarely() if name in required else pick([True, False]))
                }
            case {"type": "object"}:
                key = self.text(schema.get("propertyNames", {}))
                return pick([{}, {key: self.near(path, schema.get("additionalProperties", {}))}])
            case {"prefixItems": items}:
                return [self.near(path, item) for item in items + [{}] * rarely()]
            case {"type": "array"}:
                most = schema.get("maxItems", 1000)
                count = pick([0, 1, 2, *([most, most + 1] if most < 300 and rarely() else [])])
                return [self.near(path, schema["items"])] * count
            case {"format": "date-time"}:
                return pick(TIMES)
            case {"type": "string"}:
                return self.text(schema)
            case {"type": "integer" | "number"}:
                bounds = [schema[key] for key in schema if key.lower().endswith("imum")]
                return pick([1, *bounds]) + pick([0, 0, 0, -1, 1])
        return pick([True, False] if schema else JUNK)

    def text(self, schema):
        if "pattern" in schema:
            return self.random.choice(TEXTS + [TASK, "AAAA", "x-a"] * 3)
        most = schema.get("maxLength", 9)
        return self.random.choice([*TEXTS, "", "é" * most, "é" * (most + 1)])


def gateway_accepts(name, request):
    try:
        msgspec.json.decode(json.dumps(request), type=catalogue()[OPERATIONS[name]].form)
    except msgspec.ValidationError:
        return False
    return True


def daemon_accepts(connection, name, request):
    """As far as its shape goes. It may still be denied, or name what does not exist."""
    reply = connection.call(name, request)
    return reply.error_code is None or not str(reply.error()).startswith(f"bad {name}: ")


def test_all_three_accept_the_same_requests(package, schemas, daemon):
    with daemon.connect_sync() as client:
        stranger = Credentials.from_token(client.agents.add("stranger"))  # so that little happens
    verdicts = Counter()

    @settings(max_examples=10, deadline=None, database=None)
    @given(st.randoms(use_true_random=True))
    def agree(random):
        for name, primitive in package.primitives.items():
            contract = primitive["request"]
            reference = {"$ref": f"#/$defs/{contract}"}
            request = Inventor(schemas, random).near(schemas.find(contract), reference)
            if not isinstance(request, dict):
                continue
            faults = schemas.faults(contract, request)
            valid = not faults
            if valid and name in ("inbox.read", "inbox.page"):
                request["wait"] = 0
            # The gateway also reads a time as people write it, such as a date alone.
            if valid or not all("date-time" in fault.problem for fault in faults):
                assert gateway_accepts(name, request) == valid, (name, request)
            assert daemon_accepts(connection, name, request) == valid, (name, request)
            verdicts[valid] += 1

    dialer = Dialer(parse_endpoint(daemon.endpoint), lambda: stranger, 30, None)
    with closing(RawConnection(dialer)) as connection:
        agree()
    assert min(verdicts[True], verdicts[False]) > verdicts.total() / 5
