"""Questions through the Message Batches API, at half price. A batch is on record until its answers are scores."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from goldgate.agents.refusals import ModelRejected
from goldgate.errors import RunStopped, Unavailable
from goldgate.evaluators.judge.cache import Hearing
from goldgate.evaluators.judge.juror import Ask, Juror, total_cost
from goldgate.evaluators.judge.panel import HearAll
from goldgate.evaluators.judge.prompt import UnusableReply
from goldgate.store import Store, key_part

# Well inside the API's limits of 100,000 requests and 256 MB, at up to six bytes a character.
_MOST_REQUESTS = 10_000
_MOST_CHARACTERS = 30_000_000
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 60.0


class _Sent(Struct):
    batch_id: str
    keys: list[str]


class Batches:
    """Batches fill the cache. What they leave out (errored, expired, unusable) is then asked directly."""

    def __init__(self, store: Store, judge_version: str, hear_directly: HearAll) -> None:
        self._store, self._prefix = store, f"judge/batches/{judge_version}/"
        self._hear_directly = hear_directly
        self._collected: list[_Sent] = []

    def hear_all(self, asks: list[Ask]) -> list[Hearing]:
        keys = [ask.key for ask in asks]
        wanted = {key: ask for key, ask in zip(keys, asks, strict=True) if ask.juror.endpoint.provider == "anthropic"}
        records = (self._store.find(place, _Sent) for place in self._store.backend.keys(self._prefix))
        batches = [sent for sent in records if sent and not wanted.keys().isdisjoint(sent.keys)]
        waiting = {key for sent in batches for key in sent.keys}
        unasked = {
            key: ask
            for key, ask in wanted.items()
            if key not in waiting and ask.juror.can_read(ask.question) and ask.juror.cache.find(key) is None
        }
        batches += filter(None, map(self._send, _parts(unasked)))
        costs: dict[str, float | None] = {}
        for sent in batches:
            costs |= self._collect(sent, wanted)
        return [
            hearing._replace(cost_usd=total_cost([hearing.cost_usd, costs.pop(key, 0.0)]))
            for key, hearing in zip(keys, self._hear_directly(asks), strict=True)
        ]

    def settle(self) -> None:
        for sent in self._collected:
            self._store.backend.delete(self._place(sent))

    def _place(self, sent: _Sent) -> str:
        return f"{self._prefix}{key_part(sent.batch_id)}.json.gz"

    def _send(self, asks: Mapping[str, Ask]) -> _Sent | None:
        """None when the endpoint has no batches, or takes none now."""
        from anthropic import NotFoundError

        juror = next(iter(asks.values())).juror
        juror.allowance.check()
        requests: list[Any] = [
            {"custom_id": key, "params": juror.model.request(question.system, question.data, **juror.options(question))}
            for key, (_, question) in asks.items()
        ]
        with suppress(Unavailable, ModelRejected), juror.model.translating(), suppress(NotFoundError):
            sent = _Sent(juror.model.client.messages.batches.create(requests=requests).id, list(asks))
            self._store.write(self._place(sent), sent)
            return sent
        return None

    def _collect(self, sent: _Sent, wanted: Mapping[str, Ask]) -> dict[str, float | None]:
        """Keeps the usable answers, and gives the cost of every reply."""
        juror = next(wanted[key].juror for key in sent.keys if key in wanted)
        costs = {}
        for key, message in _replies(juror, sent.batch_id):
            if key in wanted:
                reply = juror.model.read(message, batch=True)
                costs[key] = reply.call.cost_usd
                juror.allowance.spend(reply.call.cost_usd)
                with suppress(UnusableReply):
                    juror.cache.keep(key, wanted[key].question.read(reply.text, reply.call.stop_reason))
        self._collected.append(sent)
        return costs


def _parts(asks: Mapping[str, Ask]) -> Iterator[dict[str, Ask]]:
    """A batch holds one model's questions."""
    for juror in dict.fromkeys(ask.juror for ask in asks.values()):
        part: dict[str, Ask] = {}
        characters = 0
        for key, ask in asks.items():
            if ask.juror is juror:
                if len(part) >= _MOST_REQUESTS or characters >= _MOST_CHARACTERS:
                    yield part
                    part, characters = {}, 0
                part[key] = ask
                characters += len(ask.question.system) + len(ask.question.data)
        yield part


def _replies(juror: Juror, batch_id: str) -> list[tuple[str, dict[str, Any]]]:
    """Waits for the batch, which the provider ends within a day. One that is deleted or archived has no replies."""
    from anthropic import NotFoundError
    from httpx2 import TransportError

    batches, pause_seconds = juror.model.client.messages.batches, _FIRST_PAUSE_SECONDS
    try:
        with juror.model.translating(), suppress(NotFoundError):
            while (batch := batches.retrieve(batch_id)).processing_status != "ended":
                time.sleep(pause_seconds)
                pause_seconds = min(2 * pause_seconds, _LONGEST_PAUSE_SECONDS)
            lines = batches.results(batch_id) if batch.results_url and not batch.archived_at else ()
            return [
                (line.custom_id, line.result.message.to_dict()) for line in lines if line.result.type == "succeeded"
            ]
    except (
        Unavailable,
        ModelRejected,
        TransportError,
    ) as error:  # the SDK does not wrap a failure in the middle of the results
        raise RunStopped(
            f"The judge's batch {batch_id} cannot be read now ({error}). The same command goes on waiting for it."
        ) from error
    return []
