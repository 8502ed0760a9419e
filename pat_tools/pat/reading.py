"""What a decoder makes of a recording."""

from dataclasses import dataclass

from pat_tools.dsp.arrays import Floats, Indices, Mask


@dataclass(frozen=True)
class Reading:
    """A value for each frame."""

    pitch: Floats  # Hz, if the frame is voiced
    chance: Floats  # that it is
    voiced: Mask
    tubes: Indices  # the row of `Model.tube` on the lattice's best path, where that was used

    @property
    def f0(self) -> Floats:
        f0: Floats = self.pitch * self.voiced
        return f0
