"""What can be chosen about a voice, and the presets. docs/voices.md describes each setting."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from pat_tools.checked import CheckedSettings, Kinds, within
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stft import Transform
from pat_tools.errors import UsageError


@dataclass(frozen=True)
class VoiceSettings(CheckedSettings):
    selection: ClassVar[bool]  # In files and in --set, this chooses between the two subclasses.
    rate: int = within(16000, 8000, 48000)
    hop_ms: int = within(10, 5, 10)
    window_ms: int = within(30, 20, 40)
    order: int = within(20, 4, 50)  # P
    pre_emphasis: float = within(0.97, 0, 0.99)
    lag_window_hz: float = within(40.0, 0, 200)
    states: int = within(3, 1, 8)
    iterations: int = within(6, 1, 100)
    seconds: float = within(600.0, 1, 3600)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rate % 1000 or self.hop_ms not in (5, 10) or self.window_ms % self.hop_ms:
            raise UsageError(
                "rate must be a multiple of 1000, hop_ms 5 or 10, and window_ms a multiple of it"
            )
        if self.window_ms < 3 * self.hop_ms:
            raise UsageError("window_ms must be at least three hops")

    @property
    def transform(self) -> Transform:
        return _transform(self)


@dataclass(frozen=True)
class DefaultVoiceSettings(VoiceSettings):
    selection: ClassVar = True
    frames: int = within(2400, 100, 100_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hop_ms / 1000 != frames.HOP:
            raise UsageError("selection needs a hop_ms of 10")

    @property
    def conversion(self) -> Transform:
        """The voice's window, at the longest hop that still gives the samples back."""
        return Transform(self.rate, self.window_ms / 2000, 2)


@dataclass(frozen=True)
class PaperVoiceSettings(VoiceSettings):
    selection: ClassVar = False


@cache
def _transform(settings: VoiceSettings) -> Transform:
    return Transform(settings.rate, settings.hop_ms / 1000, settings.window_ms // settings.hop_ms)


PAPER = PaperVoiceSettings(
    rate=8000, hop_ms=5, window_ms=25, order=10, pre_emphasis=0, lag_window_hz=0, states=5
)
PRESETS: dict[str, VoiceSettings] = {"default": DefaultVoiceSettings(), "paper": PAPER}
KINDS = Kinds[VoiceSettings]("selection", when_true=DefaultVoiceSettings, when_false=PaperVoiceSettings)
