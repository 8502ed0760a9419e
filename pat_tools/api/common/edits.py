"""pat-synth's edits as they are asked for. Each combination of their values is one variant of the output."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from numbers import Real
from pathlib import PurePath
from typing import Any, TypedDict

from pat_tools.api.common.choices import TrackInput, as_track
from pat_tools.corpus.sidecars.durations import DurationTiers
from pat_tools.corpus.sidecars.tracks import TracksOrTiers
from pat_tools.corpus.source import Name, Source, is_name
from pat_tools.errors import ArgumentError, UsageError
from pat_tools.formats.labels import spans
from pat_tools.pat.vocoder.editing import Edit

LIMITS = {"pitch_shift": (-36, 36), "pitch_range": (0, 4), "tempo": (0.1, 10), "formant_shift": (0.5, 2)}
PITCH_EDITS = "pitch_shift", "pitch_range", "pitch"
MOST_VARIANTS = 10_000
type Values = float | Sequence[float] | None


class EditOptions(TypedDict, total=False):
    pitch_shift: Values
    pitch_range: Values
    pitch: TrackInput | Sequence[Name] | None
    tempo: Values
    duration: Name | Sequence[Name] | None
    formant_shift: Values


@dataclass(frozen=True)
class Variant:
    suffix: str  # of its outputs' stems, such as ".tempo0.8"
    edit: Edit
    tracks: TracksOrTiers | None
    durations: DurationTiers | None

    @property
    def side_files(self) -> list[TracksOrTiers | DurationTiers]:
        return [each for each in (self.tracks, self.durations) if each]

    def edit_for(self, source: Source) -> Edit:
        return replace(self.edit, durations=self.durations.of(source)) if self.durations else self.edit


def given(edits: EditOptions) -> dict[str, list[Any]]:
    """The values of each option that has any. A list under `pitch` is a track, unless it holds names."""
    found: dict[str, list[Any]] = {}
    for name in EditOptions.__annotations__:
        value = edits.get(name)
        is_many = isinstance(value, list | tuple) and (name != "pitch" or all(map(is_name, value)))
        if values := list(value) if is_many else [] if value is None else [value]:  # type: ignore[call-overload]
            found[name] = values
    return found


def variants(values: dict[str, list[Any]]) -> list[Variant]:
    if math.prod(map(len, values.values())) > MOST_VARIANTS:
        raise UsageError(f"these values make more than {MOST_VARIANTS} outputs of each recording")
    choices = []
    for name, own in values.items():
        if name in LIMITS and not all(isinstance(each, Real) for each in own):
            raise ArgumentError(f"{name} is a number or a list of numbers")
        suffixes = [_suffix(name, each) if own[1:] else "" for each in own]
        if len(set(suffixes)) < len(own):
            raise UsageError(f"two values of {_flag(name)} would give their outputs the same name")
        choices.append(list(zip(suffixes, (_checked(name, each) for each in own), strict=True)))
    found = []
    for chosen in product(*choices):
        own_values = {name: value for name, (_, value) in zip(values, chosen, strict=True)}
        tracks, durations = own_values.pop("pitch", None), own_values.pop("duration", None)
        found.append(Variant("".join(each for each, _ in chosen), Edit(**own_values), tracks, durations))
    return found


def for_each(variants: Sequence[Variant], sources: Sequence[Source]) -> list[Source]:
    return [
        replace(source, stem=source.stem + each.suffix, variant=number)
        for source in sources
        for number, each in enumerate(variants)
    ]


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _suffix(name: str, value: Any) -> str:
    if is_name(value):
        return "." + PurePath(os.path.abspath(value)).stem.removesuffix(".f0")
    return f".{name.replace('_', '-')}{value:{'+' * (name == 'pitch_shift')}zg}"


def _checked(name: str, value: Any) -> Any:
    if name in LIMITS:
        if not LIMITS[name][0] <= value <= LIMITS[name][1]:
            unit = "in semitones" if name == "pitch_shift" else "a factor"
            raise UsageError(
                f"{_flag(name)} is {unit}, from {LIMITS[name][0]} to {LIMITS[name][1]}, not {value:g}"
            )
        return float(value)
    if is_name(value) and not os.path.exists(value) and spans.number(os.fspath(value)) is not None:
        raise UsageError(
            "--pitch takes a track; --pitch-shift takes semitones"
            if name == "pitch"
            else "--duration takes a DurationTier; --tempo takes a factor"
        )
    return TracksOrTiers(as_track(value)) if name == "pitch" else DurationTiers(value)
