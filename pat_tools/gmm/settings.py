"""What can be chosen about a speaker model, and the presets."""

from dataclasses import dataclass, fields

from pat_tools.checked import CheckedSettings, within
from pat_tools.errors import UsageError


@dataclass(frozen=True)
class Features(CheckedSettings):
    """The settings that models must share to be compared. docs/speakers.md describes each."""

    rate: int = within(16000, 4000, 48000)
    bands: int = within(40, 8, 80)
    cepstra: int = within(20, 2, 60)
    cms: bool = False
    silence_db: float = within(30.0, 6, 120)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rate % 200:
            raise UsageError("rate must be a multiple of 200")
        if self.cepstra >= self.bands:
            raise UsageError("there must be fewer cepstra than bands")

    def difference(self, other: Features) -> str | None:
        for name in (each.name for each in fields(Features)):
            if getattr(self, name) != getattr(other, name):
                return f"{name}={getattr(self, name)} and {name}={getattr(other, name)}".lower()
        return None


@dataclass(frozen=True)
class Settings(Features):
    low_hz: float = within(0.0, 0, 500)  # Training narrows these two to what the speech has.
    high_hz: float = within(24000.0, 900, 24000)
    components: int = within(32, 1, 4096)  # M
    iterations: int = within(10, 1, 1000)
    variance_floor: float = within(0.01, 1e-6, 1)
    relevance: float = within(16.0, 0.01, 10_000)
    frames: int = within(1_000_000, 1000, 100_000_000)
    calibrated: bool = True  # It is also enrolled in the built-in background model.


PRESETS = {"default": Settings(), "paper": Settings(rate=8000, bands=26, calibrated=False)}
