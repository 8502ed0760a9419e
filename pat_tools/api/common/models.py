"""Loading, saving and describing models."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Protocol

from pat_tools.checked import damaged
from pat_tools.corpus.outputs import guards, single_file
from pat_tools.corpus.source import Name
from pat_tools.dsp.arrays import Floats
from pat_tools.errors import InputError, UsageError, naming
from pat_tools.formats import kinds, store
from pat_tools.pat.model import Model

BUILT_IN = Path(__file__).parents[2] / "data" / "default.h5"
MAKERS = {"pat": "pat-train", "voice": "lsp-train", "gmm": "gmm-train"}


class Storable(Protocol):
    """A model of any kind."""

    KIND: ClassVar[str]

    @property
    def settings(self) -> Any: ...

    @property
    def stored_summary(self) -> dict[str, Any]: ...

    def arrays(self) -> dict[str, Floats]: ...

    @staticmethod
    def from_parts(
        chosen: Mapping[str, Any], arrays: Mapping[str, Floats], summary: dict[str, Any]
    ) -> Any: ...


def load[Kind: Storable](kind: type[Kind], path: Kind | Name) -> Kind:
    """A model of that kind as it is, from a file, or from standard input for `-`."""
    if isinstance(path, kind):
        return path
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"a {kind.KIND!r} model or its file is needed, not a {type(path).__name__}")
    with naming(path):
        return _decode(kind, store.read(os.fspath(path)))


def load_model(path: Model | Name | None = None) -> Model:
    """A PAT model; by default, the built-in one."""
    return _built_in() if path is None else load(Model, path)


@cache
def _built_in() -> Model:
    return load_model(BUILT_IN)


def _decode[Kind: Storable](kind: type[Kind], stored: store.Stored) -> Kind:
    if stored.kind != kind.KIND:
        needed = f"a {kind.KIND!r} model is needed, from {MAKERS[kind.KIND]}"
        raise InputError(f"it is a model of kind {stored.kind!r}, and {needed}")
    try:
        model: Kind = kind.from_parts(stored.settings, stored.arrays, stored.summary)
    except UsageError as error:
        raise damaged(error) from error
    return model


def encode(model: Storable) -> bytes:
    return store.encode(
        store.Stored(model.KIND, asdict(model.settings), model.stored_summary, model.arrays())
    )


def save_model(model: Storable, path: Name) -> None:
    guards.refuse_other_kind(path, kinds.HDF5, model.KIND)
    single_file.save(path, encode(model))


def written[Kind: Storable](model: Kind, file: BinaryIO | None) -> Kind:
    if file:
        file.write(encode(model))
    return model


def files(given: Iterable[object]) -> list[Name]:
    """Of options that may each be a model, a file or None, the files."""
    return [each for each in given if isinstance(each, str | os.PathLike)]


def notes(parent: Storable | None, note: str | None) -> dict[str, list[str]]:
    """A summary's entry for the user's note, after those of the model that training started from."""
    earlier = parent.stored_summary.get("notes", []) if parent else []
    return {"notes": [*earlier, *([note] if note else [])]}


def _kind(name: str) -> type[Storable]:
    from pat_tools.gmm.speaker import Speaker
    from pat_tools.lsp.voice import Voice

    kinds: dict[str, type[Storable]] = {Model.KIND: Model, Voice.KIND: Voice, Speaker.KIND: Speaker}
    if name not in kinds:
        raise InputError(f"it is a model of the unknown kind {name!r:.40}")
    return kinds[name]
