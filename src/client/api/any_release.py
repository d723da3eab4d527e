"""A client that also talks to daemons of earlier releases, so that they can be stopped."""

from typing import Unpack

from ..net.blocking_link import BlockingLink
from ..net.dialer import Dialer
from .client import Client, Options, _router
from .modes import Blocking


def client_of_any_release(**options: Unpack[Options]) -> Client[Blocking]:
    def new_link(dialer: Dialer) -> BlockingLink:
        dialer.accepts_outdated = True
        return BlockingLink(dialer)

    return Client(_router(options, new_link, blocking=True))
