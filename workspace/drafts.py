"""Drafts: one person's edits to one model's graph, with undo and redo. The model itself never changes."""

from collections.abc import Callable

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from monro.model.editing.stated import Sketch
from monro.workspace import documents
from monro.workspace.models import StoredModel

KIND = "draft"
DEPTH = 100  # edits that can be undone


class Draft(Struct, frozen=True):
    sketch: Sketch
    past: tuple[Raw, ...] = ()  # sketches, left as JSON until they are needed; the nearest is last
    future: tuple[Raw, ...] = ()
    job: str | None = None  # the fit that was started from it

    def edited(self, sketch: Sketch) -> Draft:
        if sketch == self.sketch:
            return self
        return replace(self, sketch=sketch, past=(*self.past, _raw(self.sketch))[-DEPTH:], future=())

    def undone(self) -> Draft:
        if not self.past:
            return self
        sketch = msgspec.json.decode(self.past[-1], type=Sketch)
        return replace(self, sketch=sketch, past=self.past[:-1], future=(*self.future, _raw(self.sketch)))

    def redone(self) -> Draft:
        return self._mirrored().undone()._mirrored()

    def _mirrored(self) -> Draft:
        return replace(self, past=self.future, future=self.past)


def get(owner: str, stored: StoredModel) -> Draft:
    return documents.get(owner, KIND, stored.id, Draft) or _untouched(stored)


def update(owner: str, stored: StoredModel, change: Callable[[Draft], Draft]) -> Draft:
    untouched = _untouched(stored)
    return documents.update(owner, KIND, stored.id, Draft, lambda draft: change(draft or untouched))


def discard(owner: str, stored: StoredModel) -> None:
    documents.delete(owner, KIND, stored.id)


def _untouched(stored: StoredModel) -> Draft:
    return Draft(Sketch(stored.model.study))


def _raw(sketch: Sketch) -> Raw:
    return Raw(msgspec.json.encode(sketch))
