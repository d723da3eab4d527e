"""A real gateway, which is not given the secret, in front of real daemons."""

import os
import re
import subprocess
from contextlib import ExitStack, contextmanager
from itertools import count

import httpx

from epigraph.shared.wire.auth import Credentials
from tests.support.daemons import COMMAND, SECRET, wait_until

_numbers = count()


class Caller(httpx.Client):
    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=url, headers=headers, trust_env=False, verify=False, timeout=30)
        self.token = token

    def op(self, operation, /, **body):
        response = self.post(f"/ops/{operation}", json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def refused(self, operation, /, **body):
        response = self.post(f"/ops/{operation}", json=body)
        assert response.status_code >= 400, response.text
        return response.status_code, response.json()["message"]


class Gateway:
    def __init__(self, process, log_file, stack):
        self.process, self._log_file, self._stack = process, log_file, stack
        self.url = wait_until(self._address, "the gateway to listen")[1]
        self.operator = self.caller(Credentials.from_secret(SECRET).token)

    @property
    def log(self):
        return self._log_file.read_text()

    def caller(self, token=None):
        return self._stack.enter_context(Caller(self.url, token))

    def agent(self, **relations):
        """A new agent, whose `id` and own `graph` are attributes."""
        id = f"a{next(_numbers)}"
        caller = self.caller(self.operator.op("agent.add", id=id, **relations)["token"])
        caller.id, caller.graph = id, f"agent:{id}"
        return caller

    def _address(self):
        assert self.process.poll() is None, self.log
        return re.search(r"listening on (\S+)\n", self.log)


@contextmanager
def running_gateway(daemons, *flags, **environment):
    log_file = daemons[0].folder / f"gateway-{next(_numbers)}.log"
    shards = ",".join(f"s{number}={daemon.endpoint}" for number, daemon in enumerate(daemons))
    with ExitStack() as stack:
        log = stack.enter_context(log_file.open("w"))
        process = subprocess.Popen(
            [*COMMAND, "http", "--endpoints", shards, *flags],
            env=os.environ | {"HOST": "127.0.0.1", "PORT": "0", **environment},
            stdout=log,
            stderr=log,
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        gateway = Gateway(process, log_file, stack)
        yield gateway
    assert "Traceback" not in gateway.log, gateway.log
    assert "eg1." not in gateway.log
