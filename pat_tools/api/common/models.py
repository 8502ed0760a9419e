"""Loading and saving models of any kind."""

import os
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Protocol, cast, runtime_checkable

from pat_tools.arguments import public
from pat_tools.checked import ModelParts, damaged
from pat_tools.corpus.outputs import guards, single_file
from pat_tools.corpus.source import Name, is_name
from pat_tools.errors import InputError, UsageError, naming
from pat_tools.formats import kinds, store
from pat_tools.formats.files import STANDARD
from pat_tools.pat.model import PatModel

BUILT_IN = Path(__file__).parents[2] / "data" / "default.h5"
MAKERS = {"pat": "pat-train", "voice": "lsp-train", "gmm": "gmm-train"}
# The modules whose `from_parts` reads each kind. A command imports only the one that it needs.
READERS = {
    "pat": "pat_tools.pat.loading",
    "voice": "pat_tools.lsp.loading",
    "gmm": "pat_tools.gmm.speaker",
    "measures": "pat_tools.pat.measures.model",
    "background": "pat_tools.gmm.background.model",
}


@runtime_checkable
class Storable(Protocol):
    """A model of any kind."""

    KIND: ClassVar[str]

    @property
    def summary(self) -> dict[str, Any]: ...

    def parts(self) -> ModelParts: ...


def load[Kind: Storable](kind: str, given: Kind | Name) -> Kind:
    """A model of that kind as it is, from a file, or from standard input for `-`."""
    if not is_name(given):
        return given
    with naming(given):
        if kind in MAKERS and given != STANDARD and os.path.isdir(given):
            raise InputError(f"it is a folder, and a model file from {MAKERS[kind]} is needed")
        if (stored := store.read(os.fspath(given))).kind != kind:
            needed = f"a {kind!r} model is needed, from {MAKERS[kind]}"
            raise InputError(f"it is a model of kind {stored.kind!r}, and {needed}")
        return cast(Kind, decode(stored))


@public()
def load_model(path: PatModel | Name | None = None) -> PatModel:
    """A PAT model; by default, the built-in one."""
    return built_in() if path is None else load(PatModel.KIND, path)


@cache
def built_in() -> PatModel:
    return load_model(BUILT_IN)


def decode(stored: store.ModelFile) -> Storable:
    if stored.kind not in READERS:
        raise InputError(f"it is a model of the unknown kind {stored.kind!r:.40}")
    try:
        return cast(Storable, import_module(READERS[stored.kind]).from_parts(stored.parts))
    except UsageError as error:
        raise damaged(error) from error


def encode(model: Storable) -> bytes:
    return store.encode(store.ModelFile(model.KIND, model.parts()))


@public()
def save_model(model: Storable, path: Name) -> None:
    guards.refuse_other_kind(path, kinds.HDF5, model.KIND)
    single_file.save(path, encode(model))


def written[Kind: Storable](model: Kind, file: BinaryIO | None) -> Kind:
    if file:
        file.write(encode(model))
    return model


def files(given: Iterable[object]) -> list[Name]:
    """Of options that may each be a model, a file or None, the files."""
    return list(filter(is_name, given))


def notes(parent: Storable | None, note: str | None) -> dict[str, list[str]]:
    """A summary's entry for the user's note, after those of the model that training started from."""
    earlier = parent.summary.get("notes", []) if parent else []
    return {"notes": [*earlier, *([note] if note else [])]}
