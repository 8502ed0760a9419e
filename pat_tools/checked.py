"""Settings and stored arrays that are checked before any arithmetic relies on them."""

from collections.abc import Container, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from pat_tools.errors import InputError, UsageError


def within(default: Any, low: float, high: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class CheckedSettings:
    """Settings that are each a flag, or a number `within` a range."""

    def __post_init__(self) -> None:
        for each in fields(self):
            value, kind = getattr(self, each.name), cast(type, each.type)
            if type(value) is not kind and (kind, type(value)) != (float, int):
                raise UsageError(f"{each.name} must be of type {kind.__name__}, not {value!r}")
            low, high = each.metadata.get("range", (False, True))
            if not low <= value <= high:
                raise UsageError(f"{each.name} must be from {low} to {high}, not {value}")
            object.__setattr__(self, each.name, kind(value))

    def changed(self, changes: Mapping[str, Any]) -> Self:
        known = [each.name for each in fields(self)]
        if unknown := [name for name in changes if name not in known]:
            raise UsageError(f"there is no setting {unknown[0]!r}; the settings are {', '.join(known)}")
        return replace(self, **changes)


@dataclass(frozen=True)
class Kinds[Settings: CheckedSettings]:
    """Two classes of settings. Users and model files see one flat set, in which a `flag` names the class."""

    flag: str
    when_true: type[Settings]
    when_false: type[Settings]

    def changed(self, settings: Settings, changes: Mapping[str, Any] | None) -> Settings:
        """A change that only the other class has is refused."""
        found, unused = self.split(
            asdict(settings) | {self.flag: getattr(settings, self.flag)} | dict(changes or {})
        )
        refuse_unused(changes, unused, f"where {self.flag} is {str(getattr(found, self.flag)).lower()}")
        return found

    def split(self, values: Mapping[str, Any]) -> tuple[Settings, dict[str, Any]]:
        """The settings, and the values that only the other class has."""
        if not isinstance(flag := values.get(self.flag, True), bool):
            raise UsageError(f"{self.flag} must be of type bool, not {flag!r}")
        own, other = (self.when_true, self.when_false) if flag else (self.when_false, self.when_true)
        others = {each.name for each in fields(other)} - {each.name for each in fields(own)}
        unused = {name: value for name, value in values.items() if name in others}
        return own().changed(
            {name: values[name] for name in values if name not in (self.flag, *unused)}
        ), unused

    def joined(self, settings: Settings, unused: Mapping[str, Any]) -> dict[str, Any]:
        """The flat set, as model files have it."""
        defaults = asdict(self.when_false()) | asdict(self.when_true())
        return defaults | dict(unused) | asdict(settings) | {self.flag: getattr(settings, self.flag)}


def choose_preset[Preset](presets: Mapping[str, Preset], name: str | None) -> Preset:
    if name is not None and name not in presets:
        raise UsageError(f"there is no preset {name!r}; the presets are {', '.join(presets)}")
    return presets[name or "default"]


def refuse_unused(asked: Mapping[str, Any] | None, names: Container[str], where: str) -> None:
    """Refuse any of these settings, which have no effect `where` they were asked for."""
    if unused := [name for name in asked or () if name in names]:
        raise UsageError(f"the setting {unused[0]} has no effect {where}")


def damaged(fault: object) -> InputError:
    return InputError(f"it is a damaged model: {fault}")


@dataclass(frozen=True)
class ModelParts:
    """All that a model file holds. The methods give an array once they have checked it."""

    settings: dict[str, Any]
    summary: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    inputs: dict[str, list[str]] = field(default_factory=dict)  # the names of each network's features

    def get(self, name: str, *shape: int) -> NDArray[Any]:
        if name not in self.arrays or self.arrays[name].shape != shape:
            raise damaged(f"{name} is missing or does not have the shape {shape}")
        return self.arrays[name]

    def length(self, name: str) -> int:
        if name not in self.arrays or not self.arrays[name].ndim or not self.arrays[name].size:
            raise damaged(f"{name} is missing or empty")
        return len(self.arrays[name])

    def positive(self, name: str, *shape: int) -> NDArray[Any]:
        if not (self.get(name, *shape) > 0).all():
            raise damaged(f"{name} is not positive")
        return self.arrays[name]

    def between(self, low: float, high: float, name: str, *shape: int) -> NDArray[Any]:
        if not low <= float(self.get(name, *shape).min()) <= float(self.arrays[name].max()) <= high:
            raise damaged(f"{name} is not between {low:g} and {high:g}")
        return self.arrays[name]

    def covariances(self, name: str, *shape: int) -> NDArray[Any]:
        try:
            np.linalg.cholesky(self.get(name, *shape, shape[-1]))
        except np.linalg.LinAlgError:
            raise damaged(f"{name} is not positive definite") from None
        return self.arrays[name]
