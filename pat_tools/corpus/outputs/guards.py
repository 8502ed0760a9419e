"""The rules that keep an output from replacing an input, or a file of another kind."""

import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress

from pat_tools.corpus.source import Name, Source
from pat_tools.errors import InputError, UsageError
from pat_tools.formats import kinds
from pat_tools.formats.files import STANDARD, is_marked_as_ours, is_read_once
from pat_tools.formats.tables.interchange import kaldi_key


def refuse_overwriting(outputs: Iterable[Name], inputs: Iterable[Name | None]) -> None:
    """Refuse an output that is an input under any name."""
    existing = {identity: path for path in outputs if path != STANDARD and (identity := _identity(path))}
    for path in (STANDARD, *inputs) if existing else ():
        if path is not None and (identity := _identity(path)) in existing:
            raise UsageError(f"the output {existing[identity]} is also an input")


def _identity(path: Name) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(0 if path == STANDARD else path)
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
    return None


def refuse_other_kind(path: Name, kind: str, model_kind: str | None = None) -> None:
    """Refuse to write a `kind` of file over a file of another kind, or under another format's ending."""
    path, ending = os.fspath(path), kinds.ending(path)
    is_named_so = kinds.WRITTEN.get(ending) == kind
    if not is_read_once(path) and (found := _kind_of(path)) not in ("", kind):
        # What is named as our output and is nothing that we know may be the remains of one.
        if found or not is_named_so or kind == kinds.INDEX:
            raise _replacing(path, found or "another kind of file", kind)
    elif model_kind and not is_read_once(path) and os.path.getsize(path):
        _refuse_other_model(path, model_kind)
    if ending in kinds.KNOWN_ENDINGS and not is_named_so:
        own = next(each for each, written in kinds.WRITTEN.items() if written == kind)
        own = {".textgrid": ".TextGrid", ".pitchtier": ".PitchTier"}.get(own, own)
        advice = ", or pipe it to sox or ffmpeg" if kind == kinds.WAV else ""
        raise UsageError(f"the output is {kind}, not {os.path.splitext(path)[1]}; name it {own}{advice}")


def _kind_of(path: str) -> str | None:
    """Empty for an empty file, and None for one that is not recognized."""
    with suppress(PermissionError), open(path, "rb") as file:
        return kinds.recognize(head) if (head := file.read(kinds.HEAD_BYTES)) else ""
    return None


def _refuse_other_model(path: str, model_kind: str) -> None:
    from pat_tools.formats import store

    try:
        found = store.read(path).kind
    except store.ForeignFile:
        raise _replacing(path, "another program's HDF5", "a model") from None
    except InputError:  # A damaged model is what training again is for.
        return
    if found != model_kind:
        raise _replacing(path, f"a {found!r} model", f"a {model_kind!r} model")


def _replacing(path: str, found: str, kind: str) -> UsageError:
    return UsageError(
        f"the output {path} holds {found}, and would be replaced by {kind}; "
        "give the output another name, or remove that file first"
    )


def refuse_forgotten_name(output: str, following: str) -> None:
    """Refuse `-o *.wav` where a shell has made it `-o output following`, two recordings in sorted order.

    A rerun looks the same, but its output is marked as ours. Where it cannot be, it is as long as its input.
    """
    is_sorted = output < following or output.casefold() < following.casefold()
    if not is_sorted or is_read_once(output) or is_read_once(following) or is_marked_as_ours(output):
        return
    with suppress(InputError, OSError):
        first, second = (Source(each, "", each).header() for each in (output, following))
        is_alike = first.channels == 1 and abs(first.duration - second.duration) < 0.001
        if not is_alike or is_marked_as_ours(output) is not None:
            raise UsageError(
                f"the output {output} is a recording, as in -o *.wav with the output's name forgotten; "
                "give the output another name, or use --force"
            )


def with_distinct_keys(sources: Sequence[Source]) -> Sequence[Source]:
    """The sources as they are, for a format that knows each only by its stem."""
    owners: dict[str, Source] = {}
    for source in sources:
        if (other := owners.setdefault(key := kaldi_key(source.stem), source)) is not source:
            raise UsageError(
                f"{other.name} and {source.name} would both have the key {key}; give their folder, or a list"
            )
    return sources
