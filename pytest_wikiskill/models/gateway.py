"""The one place that calls models, so the record, the limits and the budget are exact."""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from ..errors import BadInput, Stopped
from ..store import Store
from . import providers
from .budget import Spending, price
from .client import Client, ClientEnv, ModelInfo, Transient
from .endpoint import Endpoint, RequestTag
from .identity import Versions, identify
from .messages import Reply, Request, Usage
from .record import Record, reply_key
from .retries import now
from .spec import ModelSpec


class GatewayAPI(Protocol):
    """The gateway, or a worker's connection to it."""

    async def open(self, name: str) -> ModelInfo: ...
    async def ask(self, name: str, request: Request, tag: RequestTag) -> Reply: ...


class Gateway:
    def __init__(
        self,
        specs: Mapping[str, ModelSpec],
        store: Store,
        spending: Spending,
        env: ClientEnv,
        *,
        concurrency: int | None = None,
        patience: float = 180,
    ) -> None:
        self.specs, self.spending, self.record, self._env = specs, spending, Record(store), env
        self.moved = ""
        """Says that a model has changed under the job. Nothing more is answered until `start_over`."""
        self._concurrency, self._patience = concurrency, patience
        self._endpoints: dict[str, Endpoint] = {}
        self._opened: dict[str, asyncio.Task[ModelInfo]] = {}
        self._versions: dict[str, Versions] = {}
        """By identity, which aliases may share."""
        self._in_flight: dict[bytes, asyncio.Task[Reply]] = {}

    @property
    def writing(self) -> int:
        return sum(endpoint.client.writing for endpoint in self._endpoints.values())

    def endpoint(self, name: str) -> Endpoint:
        if name not in self._endpoints:
            client = _client(self.specs[name], self._env)
            self._endpoints[name] = Endpoint(client, self.spending, self._concurrency, self._patience)
        return self._endpoints[name]

    async def open(self, name: str) -> ModelInfo:
        info, versions = await self._identified(name)
        return replace(info, identity=versions.identity())

    async def rely_on(self, name: str) -> ModelInfo:
        """`open`, for a caller that will use saved scores of this model."""
        _, versions = await self._identified(name)
        versions.relied_on = True
        return await self.open(name)

    async def ask(self, name: str, request: Request, tag: RequestTag) -> Reply:
        info, versions = await self._identified(name)
        options = self.specs[name].options | request.options
        request = replace(request, max_tokens=request.max_tokens or info.max_tokens, options=options)
        self._stop_if_moved()
        reply = await self._reply(name, request, tag, versions)
        self._stop_if_moved()
        self._note_version(name, reply, versions)
        self._stop_if_moved()
        return reply

    async def start_over(self) -> None:
        """The job has dropped all that it had. The replies on their way are recorded first."""
        if self._in_flight:
            await asyncio.wait(self._in_flight.values())
        self.moved = ""
        for versions in self._versions.values():
            versions.relied_on = False

    async def close(self) -> None:
        tasks = [*self._in_flight.values(), *self._opened.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await asyncio.gather(*(endpoint.client.close() for endpoint in self._endpoints.values()))
        self.record.store.close()

    async def _identified(self, name: str) -> tuple[ModelInfo, Versions]:
        if name not in self._opened:
            self._opened[name] = asyncio.create_task(self._open(self.endpoint(name).client))
        info = await asyncio.shield(self._opened[name])
        return info, self._versions[info.identity]

    async def _reply(self, name: str, request: Request, tag: RequestTag, versions: Versions) -> Reply:
        key = reply_key(versions.identity(), tag.sample, request)
        recorded = self.record.find(key, self._endpoints[name].client)
        if call := self._in_flight.get(key):
            reply = await asyncio.shield(call)
        elif recorded and not tag.redo and not versions.is_outdated(self._version(name, recorded)):
            reply = replace(recorded, replayed=True)
        else:
            # A task of its own, so a reply that was paid for is recorded even if its caller has gone.
            self._in_flight[key] = call = asyncio.create_task(self._call(name, request, tag, versions))
            call.add_done_callback(partial(self._landed, key))
            return await asyncio.shield(call)
        self.spending.spent += Usage(replayed=1)
        return reply

    async def _call(self, name: str, request: Request, tag: RequestTag, versions: Versions) -> Reply:
        reply = await self._endpoints[name].ask(request, tag)
        self.record.add(reply_key(versions.identity(self._version(name, reply)), tag.sample, request), reply)
        return reply

    def _version(self, name: str, reply: Reply) -> str:
        return "" if self._endpoints[name].client.pinned else reply.model

    def _note_version(self, name: str, reply: Reply, versions: Versions) -> None:
        version = self._version(name, reply)
        if versions.relied_on and versions.is_outdated(version):
            self.moved = f"the model behind {name} changed from {versions.current} to {version}"
        versions.move_to(version)
        versions.relied_on = True

    def _stop_if_moved(self) -> None:
        if self.moved:
            raise Stopped(
                f"{self.moved}, and one run cannot mix them. If the name is meant to stand for "
                "several models, give it an alias that sets `identity`"
            )

    def _landed(self, key: bytes, call: asyncio.Task[Reply]) -> None:
        del self._in_flight[key]
        if not call.cancelled():
            call.exception()  # its callers, if any are left, have it

    async def _open(self, client: Client) -> ModelInfo:
        spec, info = client.spec, await self._open_patiently(client)
        needs_price = self.spending.budget.unit == "dollars" and client.metered
        if needs_price and price(spec, Usage(1, 0, 1, 1), client.listed_price) is None:
            raise BadInput(
                f"a budget in dollars needs the price of {spec.name}: give it an alias with "
                "price = [INPUT, OUTPUT] in dollars per million tokens, or cap tokens or requests"
            )
        store, locations = self.record.store, [endpoint.client.location for endpoint in self._endpoints.values()]
        identity = identify(store, client, info, locations)
        self._versions.setdefault(identity, Versions(store, identity))
        return replace(info, identity=identity)

    async def _open_patiently(self, client: Client) -> ModelInfo:
        deadline = now() + self._patience
        while True:
            try:
                return await client.open()
            except Transient as fault:
                await client.close()
                if now() > deadline:
                    raise Stopped(f"{client.spec.name} is not available: {fault}") from None
                await asyncio.sleep(fault.wait or 0.5)


def _client(spec: ModelSpec, env: ClientEnv) -> Client:
    if spec.provider == "search":
        from .search import Search

        return Search(spec, env)
    return providers.load(spec.provider)(spec, env)
