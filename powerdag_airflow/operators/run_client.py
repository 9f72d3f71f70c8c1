"""A task's line to its run: each request of runs/messages.py as a method, and the values that records refer to."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from airflow.sdk.log import mask_secret

from powerdag_airflow.core import masking
from powerdag_airflow.internals import worker
from powerdag_airflow.runs import values
from powerdag_airflow.runs.messages import End, Message, Question, ReadValues, SendParams, Update, Values, WriteValues
from powerdag_airflow.runs.values import Packer, Value

Answer = TypeVar("Answer", bound=Message)

REFERENCES_AT_ONCE = 80
CHARS_AT_ONCE = 2_000_000
"""More values than this travel in several requests, so that none outlasts Airflow's limit of five seconds."""
SHORTEST_IN_LOGS = 5


class RunClient:
    """With `read_only`, as under `airflow tasks test`, it sends nothing but questions."""

    def __init__(self, instance: Any, *, read_only: bool) -> None:
        self._instance, self._read_only = instance, read_only
        self._values: dict[str, Value] = {}
        self.packer = Packer(0)
        self.secrets: set[str] = set()
        """All that this task has met. The set is replaced and never changed, since jobs' threads read it."""

    def ask(self, question: Question, kind: type[Answer]) -> Answer:
        return kind.model_validate_json(worker.send(self._instance, question) or "")

    def tell(self, news: Message, *, patiently: bool = True) -> None:
        """News that can hold references takes along the values that were packed since the last one."""
        if self._read_only:
            return
        if isinstance(news, Update | End | SendParams):
            new = dict(self.packer.new)
            *earlier, last = _batches(new, {stored: len(value.text) for stored, value in new.items()})
            for batch in earlier:
                worker.send(self._instance, WriteValues(values={stored: new[stored] for stored in batch}))
            news.values = {stored: new[stored] for stored in last}
        worker.send(self._instance, news, patiently=patiently)
        if isinstance(news, Update | End | SendParams):
            for stored in new:
                self.packer.new.pop(stored, None)

    def hide(self, secrets: Iterable[str]) -> None:
        """In results, in failures and in the task's log."""
        if new := set(secrets) - self.secrets:
            self.secrets = self.secrets | new
            for secret in new:
                if len(secret) >= SHORTEST_IN_LOGS:
                    mask_secret(secret)

    def take(self, found: Mapping[str, Value]) -> None:
        self.hide(secret for value in found.values() for secret in value.secrets)
        self._values |= found

    def fetch(self, stored: Iterable[object]) -> None:
        """The values that these refer to, in as few requests as can be."""
        missing = [each for each in values.references(stored) if each not in self._values]
        for batch in filter(None, _batches(missing, {each: values.length(each) for each in missing})):
            self.take(self.ask(ReadValues(references=batch), Values).values)

    def text(self, key: str, stored: str) -> str:
        if not values.reference_in(stored):
            return stored
        self.fetch([stored])
        self.packer.knows(key, self._values[stored].text, stored)
        return self._values[stored].text

    def result(self, stored: Any) -> Any:
        """As successors get it."""
        if not values.reference_in(stored):
            return stored
        self.fetch([stored])
        self.packer.knows(None, self._values[stored].text, stored)
        return json.loads(self._values[stored].text)

    def shown_result(self, stored: Any) -> Any:
        result = self.result(stored)
        shown = self._values[stored].shown if values.reference_in(stored) else None
        return result if shown is None else json.loads(shown)

    def note_appends(self, appended: Mapping[str, str]) -> None:
        self.hide(secret for key, text in appended.items() for secret in masking.secrets_in_entry(key, text))


def _batches(keys: Iterable[str], sizes: Mapping[str, int]) -> list[list[str]]:
    batches: list[list[str]] = [[]]
    room = CHARS_AT_ONCE
    for key in keys:
        if batches[-1] and (sizes[key] > room or len(batches[-1]) == REFERENCES_AT_ONCE):
            batches.append([])
            room = CHARS_AT_ONCE
        batches[-1].append(key)
        room -= sizes[key]
    return batches


class FetchedContext(Mapping[str, str]):
    """A context whose long values are fetched as they are read: one by one, or all at once after a walk over it."""

    def __init__(self, stored: dict[str, str], client: RunClient) -> None:
        self._stored, self._client, self._walked = stored, client, False

    def __getitem__(self, key: str) -> str:
        if self._walked and values.reference_in(self._stored[key]):
            self._walked = False
            self._client.fetch(self._stored.values())
        return self._client.text(key, self._stored[key])

    def __contains__(self, key: object) -> bool:
        return key in self._stored

    def __iter__(self) -> Iterator[str]:
        self._walked = True
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)

    def __repr__(self) -> str:
        return repr(dict(self))
