"""The first bytes of a connection, in both protocols and in TLS, without the daemon's key."""

import socket
from contextlib import closing, suppress
from random import Random

from msgspec.msgpack import decode, encode

from epigraph.shared.limits import KIB
from epigraph.shared.wire.framing import FrameReader, frame
from tests.server.epistemic.peer import request
from tests.support.daemons import Daemon
from tests.support.transports import Transports, tls_opening

from .exchange import REFUSALS
from .mutation import mutate_bytes, mutate_tree
from .results import Results

_TLS_RECORDS = (b"\x15\x03", b"\x16\x03")


class HandshakeFuzzer:
    def __init__(self, daemon: Daemon, random: Random, results: Results) -> None:
        self._transports, self._random, self._results = Transports(daemon), random, results
        self._tls_opening = tls_opening()

    def handshakes(self) -> None:
        """One counts as accepted if it earns a challenge."""
        random = self._random
        hello = ["epigraph", 1, random.choice(("@operator", "a")), 0, random.randbytes(32)]
        opening = self._mutated(hello) + random.choice((b"", frame(random.randbytes(32))))
        self._try("handshakes", random.choices(("unix", "tcp", "tls"), (17, 2, 1))[0], opening)

    def epistemic_openings(self) -> None:
        fields = decode(request(self._random.randrange(999), "Ping", secret="a guess")[4:])
        transport = self._random.choices(("unix", "tcp"), (9, 1))[0]
        self._try("epistemic openings", transport, self._mutated(fields))

    def tls_openings(self) -> None:
        self._try("TLS openings", "tcp", mutate_bytes(self._random, self._tls_opening))

    def _mutated(self, message: object) -> bytes:
        random = self._random
        match random.randrange(4):
            case 0:
                return mutate_bytes(random, frame(encode(message)))
            case 1:
                return frame(mutate_bytes(random, encode(message)))
        return frame(encode(mutate_tree(random, message)))

    def _try(self, target: str, transport: str, opening: bytes) -> None:
        answer = b""
        try:
            with closing(self._transports.open(transport)) as connection, suppress(ConnectionError):
                connection.sendall(opening)
                with suppress(OSError):  # the daemon has hung up already
                    socket.socket.shutdown(connection, socket.SHUT_WR)  # under TLS, if there is any
                while more := connection.recv(64 * KIB):
                    answer += more
        except TimeoutError:
            self._results.fault(f"{target} on {transport}: the daemon did not hang up", opening)
        if answer.startswith(_TLS_RECORDS):
            self._results.count(target, answer.startswith(_TLS_RECORDS[1]))
            return
        frames = FrameReader(4 * KIB).feed(answer)
        if not all(map(_is_challenge_or_refusal, frames)):
            self._results.fault(f"{target} on {transport}: it was answered", (answer, opening))
        self._results.count(target, any(b"challenge" in body[:12] for body in frames))


def _is_challenge_or_refusal(body: bytes) -> bool:
    with suppress(ValueError):  # as a sealed frame gives
        match decode(body):
            case ["challenge", bytes()] | {"error": str()}:
                return True
            case ["refusal", code, str()]:
                return code in REFUSALS
    return False
