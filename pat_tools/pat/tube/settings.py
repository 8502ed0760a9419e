"""The settings of the default and of the published model."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from pat_tools.checked import CheckedSettings, Kinds, within
from pat_tools.errors import UsageError

MOST_CLUSTERS = 256  # of each kind
# These fix what a tube's parameters mean, so they cannot change once it is trained.
FIXED = (
    "rate", "window", "low_hz", "high_hz", "whiten", "coefficients", "aperiodic",
    "lowest_midi", "highest_midi", "midi_step",
)  # fmt: skip
LATTICE_SETTINGS = "voicing_penalty", "switch_penalty", "step_limit", "step_cost", "silence"
NETWORK_SETTINGS = "calibration_epochs", "calibration_frames"


@dataclass(frozen=True)
class TubeSettings(CheckedSettings):
    """What both models share. docs/training.md describes each setting."""

    whiten: ClassVar[bool]  # In files and in --set, this chooses between the two subclasses.
    rate: int = within(8000, 4000, 16000)
    window: int = within(480, 64, 640)
    low_hz: float = within(40.0, 0, 500)
    high_hz: float = within(2500.0, 1000, 8000)
    coefficients: int = within(6, 4, 128)  # M
    aperiodic: int = within(5, 0, 32)
    lowest_midi: float = within(30.5, 24, 96)
    highest_midi: float = within(84.0, 24, 96)
    midi_step: float = within(0.5, 0.1, 1)
    voiced_clusters: int = within(20, 1, MOST_CLUSTERS)  # K_v
    unvoiced_clusters: int = within(10, 0, MOST_CLUSTERS)  # K_u
    tied_noise: bool = False
    voicing_penalty: float = within(6.0, 0, 1000)  # alpha, eq. 6
    switch_penalty: float = within(4.0, 0, 1000)
    step_limit: float = within(5.0, 1, 72)
    step_cost: float = within(2.0, 0, 100)
    silence: float = within(0.01, 0, 1)
    iterations: int = within(5, 1, 1000)
    viterbi: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rate % 200 or self.window % 2:
            raise UsageError("rate must be a multiple of 200, and window must be even")
        if self.highest_midi < self.lowest_midi + 6:
            raise UsageError("highest_midi must be at least 6 above lowest_midi")
        if not self.pitch_range[1] < self.high_hz <= self.rate / 2:
            raise UsageError("high_hz must lie between the highest pitch and half the rate")
        if self.bins.stop - self.bins.start < 32:
            raise UsageError("the window is too short: fewer than 32 bins lie between low_hz and high_hz")

    @property
    def bins(self) -> slice:
        per_hz = self.window / self.rate
        return slice(math.ceil(self.low_hz * per_hz), math.floor(self.high_hz * per_hz + 1e-9) + 1)

    @property
    def pitch_count(self) -> int:
        """The number of pitches on the grid, L in the paper."""
        return math.floor((self.highest_midi - self.lowest_midi) / self.midi_step + 1e-6) + 1

    @property
    def pitch_range(self) -> tuple[float, float]:
        return self.hertz(0), self.hertz(self.pitch_count - 1)

    def hertz(self, position: Any) -> Any:
        """The frequency at a position, or an array of them, on the pitch grid."""
        return 2.0 ** (position * (self.midi_step / 12)) * (440 * 2 ** ((self.lowest_midi - 69) / 12))

    def reaching(self, fmin: float | None, fmax: float | None) -> Self:
        """Return these settings with the pitch grid widened to cover the limits, within MIDI 24 to 96."""
        notes = [min(max(69 + 12 * math.log2(f / 440), 24), 96) for f in (fmin, fmax) if f and f > 0]
        return replace(
            self,
            lowest_midi=min([self.lowest_midi, *notes]),
            highest_midi=max([self.highest_midi, *(min(note + self.midi_step, 96) for note in notes)]),
        )

    @property
    def fixed(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FIXED}

    @property
    def clusters(self) -> int:
        return self.voiced_clusters + self.unvoiced_clusters

    @property
    def tubes(self) -> tuple[int, int]:
        """How many voiced and unvoiced tubes there are."""
        raise NotImplementedError

    def same_clusters(self, other: TubeSettings) -> bool:
        names = "voiced_clusters", "unvoiced_clusters", "tied_noise"
        return all(getattr(self, name) == getattr(other, name) for name in names)


@dataclass(frozen=True)
class DefaultSettings(TubeSettings):
    """One voiced and one unvoiced tube model whitened spectra, and all clusters share them."""

    whiten: ClassVar = True
    calibration_epochs: int = within(12, 0, 1000)
    calibration_frames: int = within(1_000_000, 1000, 100_000_000)

    @property
    def tubes(self) -> tuple[int, int]:
        return 1, 1


@dataclass(frozen=True)
class PaperSettings(TubeSettings):
    """Each cluster is a tube, and models magnitude spectra."""

    whiten: ClassVar = False
    leading_noise: bool = False

    @property
    def tubes(self) -> tuple[int, int]:
        return self.voiced_clusters, self.unvoiced_clusters


DEFAULT = DefaultSettings()
# Table 1. `aperiodic=0` gives the model exactly as printed, which halves the pitch.
PAPER = PaperSettings(
    window=240,
    low_hz=0.0,
    high_hz=4000.0,
    coefficients=60,
    aperiodic=12,
    lowest_midi=35.0,
    highest_midi=67.4,
    midi_step=0.15,
    voiced_clusters=15,
    unvoiced_clusters=15,
    tied_noise=True,
    voicing_penalty=20.0,
    switch_penalty=0.0,
    step_cost=5.0,
    leading_noise=True,
    iterations=3,
)


@dataclass(frozen=True)
class Preset:
    settings: TubeSettings
    self_train: bool  # section 3.1: each input gets a model of its own, from nothing unless one is given


PRESETS = {"default": Preset(DEFAULT, self_train=False), "paper": Preset(PAPER, self_train=True)}

KINDS = Kinds[TubeSettings]("whiten", when_true=DefaultSettings, when_false=PaperSettings)
