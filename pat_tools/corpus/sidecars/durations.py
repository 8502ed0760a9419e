"""Pairing recordings with Praat's DurationTiers."""

from dataclasses import replace

from pat_tools.corpus.sidecars.side_files import SideFiles
from pat_tools.corpus.source import Name, Source
from pat_tools.dsp.tracks.timing import DurationTier
from pat_tools.errors import InputError, naming
from pat_tools.formats.labels import textgrid

FACTORS = 0.01, 100


class DurationTiers(SideFiles):
    """One file for all recordings, or a folder with one for each."""

    ENDINGS, WHAT = (".durationtier",), "DurationTiers"

    def __init__(self, path: Name) -> None:
        super().__init__(path)
        if not self.is_folder:
            self._read(self.files[0])

    def of(self, source: Source) -> DurationTier:
        """Timed from the start of the source's window."""
        if len(files := self.candidates(source)) != 1:
            raise InputError(f"{len(files) or 'no'} DurationTiers in {self.path} match it")
        tier = self._read(files[0])
        delay = source.praat_delay(tier.duration or 0, files[0]) + (source.window[0] if source.window else 0)
        return replace(tier, time=tier.time - delay)

    def _read(self, file: str) -> DurationTier:
        with naming(file):
            tier = textgrid.duration_tier(self.text(file))
            if len(wild := tier.factors[(tier.factors < FACTORS[0]) | (tier.factors > FACTORS[1])]):
                raise InputError(
                    f"a relative duration of {wild[0]:g} is outside {FACTORS[0]} to {FACTORS[1]}"
                )
        return tier
