"""The rows that hold a run's long and secret values. values.py says how records refer to them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from powerdag_airflow.core.errors import JobFailed
from powerdag_airflow.runs.formats import VALUES, StoredValue
from powerdag_airflow.runs.store import RunStore
from powerdag_airflow.runs.values import Packer, Value, reference_in


class ValueRows:
    """What `packer` has packed, and what is copied, stays in memory until `save`."""

    def __init__(self, store: RunStore) -> None:
        self._store, self.packer = store, Packer(store.facts.number)
        self._unsaved: dict[str, str] = {}

    def stored(self, wanted: Iterable[str]) -> dict[str, StoredValue]:
        """By reference. One that was deleted with a parent's run is left out."""
        self._seal_new()
        by_run: defaultdict[int, dict[str, str]] = defaultdict(dict)
        for stored in wanted:
            if reference := reference_in(stored):
                by_run[reference.run_number][reference.name] = stored
        found: dict[str, StoredValue] = {}
        for number, names in by_run.items():
            rows = self._store.read(VALUES, names, run_number=number) | self._unsaved
            found |= {stored: StoredValue.load(rows[name]) for name, stored in names.items() if name in rows}
        return found

    def decrypted(self, wanted: list[str]) -> dict[str, Value]:
        found = self.stored(wanted)
        if len(found) < len(set(wanted)):
            raise JobFailed("a value of the context was deleted with the run that started this one")
        return {
            stored: Value.model_validate_json(self._store.decrypt(row.sealed)) if row.sealed else Value(text=row.shown)
            for stored, row in found.items()
        }

    def copy(self, values: Iterable[Any]) -> list[Any]:
        """Takes other runs' values into this one, which may outlive them. Anything but a reference stays as it is."""
        values = list(values)
        rows, copies = self.stored(each for each in values if reference_in(each)), []
        for each in values:
            if (reference := reference_in(each)) and each in rows:
                self._unsaved[reference.name] = rows[each].dump()
                copies.append(str(reference._replace(run_number=self._store.facts.number)))
            else:
                copies.append(each)
        return copies

    def save(self) -> None:
        self._seal_new()
        self._store.write(VALUES, self._unsaved)
        self._unsaved = {}

    def _seal_new(self) -> None:
        for stored, value in self.packer.new.items():
            sealed = "" if value.shown is None else self._store.encrypt(value.model_dump_json())
            if reference := reference_in(stored):
                shown = value.text if value.shown is None else value.shown
                self._unsaved[reference.name] = StoredValue(shown=shown, sealed=sealed).dump()
        self.packer.new.clear()
