"""Creates the parts of a daemon, starts their background jobs, and closes them in order."""

from ...shared.limits import HEARTBEAT_SECS
from ...shared.settings import Settings
from ..net.server import Server
from ..runtime.core import Core
from ..runtime.dispatch import Dispatcher
from ..runtime.feature import Feature
from ..runtime.health import Health
from ..store.checkpoints import Checkpointer
from ..store.maintenance import Maintenance
from ..store.store import Store

_EVICTION_SECS = 0.25
_WORKERS_SECS = 1  # between looks at the workers' memory
_TIDY_SECS = 1
_DISK_SECS = 0.5  # between looks at the free space


class Assembly:
    def __init__(self, settings: Settings, store: Store, features: list[type[Feature]]) -> None:
        self.core = core = Core(settings, store)
        self.server = server = Server(core, Dispatcher(core.gate, core.journal))
        core.features.add(server.dispatcher)
        self.health = Health(core)
        self._checkpointer = checkpointer = Checkpointer(
            store, core.graphs, core.disk_reserve.has_room_for
        )
        parts = [core, settings, store, core.graphs, core.memory, core.tasks, checkpointer]
        parts += [self.health, server, server.dispatcher, server.connections]
        core.features.create(features, parts)
        for feature in core.features.all(Feature):
            if feature.reserved:
                core.features.add(feature.reserved)
            if type(feature).on_commit is not Feature.on_commit:  # every commit pays for each hook
                core.journal.observers.append(feature.on_commit)
        core.tasks.every(HEARTBEAT_SECS, server.connections.send_heartbeats)
        core.tasks.every(_WORKERS_SECS, core.memory.balance)
        core.tasks.every(_EVICTION_SECS, checkpointer.evict)
        core.tasks.every(_DISK_SECS, core.disk_reserve.look_at_disk)
        core.tasks.background(core.disk_reserve.look_at_disk())
        maintenance = Maintenance(store)
        core.tasks.every(_TIDY_SECS, maintenance.tidy)
        core.tasks.every(_TIDY_SECS, maintenance.index_searched)
        core.tasks.background(maintenance.check_for_ever())
        if settings.checkpoint_secs:
            core.tasks.every(settings.checkpoint_secs, checkpointer.checkpoint)

    async def close(self) -> None:
        core = self.core
        core.tasks.cancel_background()
        await self.server.connections.dismiss_all()
        await core.journal.settled()
        await core.tasks.join()
        for feature in reversed(core.features.all(Feature)):
            await feature.close()
        try:
            if core.settings.persist_on_shutdown:
                await self._checkpointer.checkpoint()
        finally:
            core.store.close()
            await core.disk_reserve.look_at_disk()  # the next start may need the spare file
