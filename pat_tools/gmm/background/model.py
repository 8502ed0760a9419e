"""The background model as a whole: where the speech is, its statistics, and their calibrated scores."""

import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from pat_tools.checked import ModelParts
from pat_tools.dsp.arrays import Floats, Mask
from pat_tools.dsp.learning import stored
from pat_tools.dsp.learning.network import Network
from pat_tools.gmm import mixture
from pat_tools.gmm.background import bands, envelopes, quality
from pat_tools.gmm.background.envelopes import ENVELOPES
from pat_tools.gmm.background.subbands import CHANNELS, COMPONENTS, RANGES, Enrolled, Subband, Tested
from pat_tools.gmm.mixture import Mixture

PIECE = 2000  # frames
LEAST_FRAMES, SURE = 6, 1.0  # of speech, and their log odds
# A test of more frames than the first is scored on every other one, and on no more than the second.
FEW_FRAMES, MOST_FRAMES = 160, 1500
VERSIONS = 2  # An enrolment has statistics of the speech as it is, and of its degraded copies.
CUES = 1 + VERSIONS * len(RANGES) + len(ENVELOPES)
SHAPES: list[tuple[int, ...]] = [(VERSIONS, COMPONENTS, 1 + each.width) for each in RANGES.values()]
SHAPES += [(envelopes.COMPONENTS, 1 + 2 * each.cepstra) for each in ENVELOPES.values()]
ENROLMENT_SIZE = quality.SUMS + sum(map(math.prod, SHAPES))


@dataclass(frozen=True)
class Statistics:
    """Baum-Welch statistics, which add up over recordings. A test has some frames, and only one version."""

    quality: Floats
    subbands: Sequence[Floats]  # each of shape (versions, components, 1 + dimensions)
    envelopes: Sequence[Floats]
    cepstra: Sequence[Floats] = ()

    @property
    def has_speech(self) -> bool:
        return bool(self.quality[0] >= LEAST_FRAMES)

    @property
    def flat(self) -> Floats:
        return np.concatenate([self.quality, *map(np.ravel, [*self.subbands, *self.envelopes])])

    @staticmethod
    def of_enrolment(flat: Floats) -> Statistics:
        totals, *parts = np.split(flat, np.cumsum([quality.SUMS, *map(math.prod, SHAPES[:-1])]))
        shaped = [part.reshape(shape).astype(np.float32) for part, shape in zip(parts, SHAPES, strict=True)]
        return Statistics(totals, shaped[: len(RANGES)], shaped[len(RANGES) :])


@dataclass(frozen=True)
class Enrolments:
    """Several speakers, ready to be scored."""

    quality: Floats
    subbands: Sequence[Enrolled]  # with a row for each speaker and version
    envelopes: Sequence[Floats]  # their stacked mixtures


@dataclass(frozen=True)
class Test:
    """A recording, ready to be scored by any number of speakers."""

    quality: Floats
    subbands: Sequence[Tested]
    cepstra: Sequence[Floats]

    def cues(self, speakers: Enrolments) -> tuple[Floats, Floats]:
        """The calibration's inputs, and the cues that it weighs. Each has a row for each speaker."""
        scores = [
            each.reshape(-1, VERSIONS)
            for each in map(Tested.scores, self.subbands, speakers.subbands, strict=True)
        ]
        ratios = map(envelopes.llrs, speakers.envelopes, self.cepstra, strict=True)
        cues = np.column_stack([np.ones_like(scores[0][:, 0]), *scores, *ratios])
        return np.concatenate(
            [speakers.quality, np.zeros_like(speakers.quality) + self.quality], axis=1
        ), cues


def detector_inputs(levels: Floats) -> Floats:
    means = levels.mean(axis=1, keepdims=True)
    return np.concatenate([levels - means, means], axis=1)


def pieces(count: int, context: int) -> Iterator[tuple[slice, slice, slice]]:
    """Frames with their context, the own ones among those, and the same among all."""
    for start in range(0, count, PIECE):
        first, stop = max(start - context, 0), min(start + PIECE, count)
        yield slice(first, stop + context), slice(start - first, stop - first), slice(start, stop)


@dataclass(frozen=True)
class Background:
    KIND: ClassVar = "background"
    detector: Network  # each frame's log odds of speech
    subbands: Sequence[Subband]
    envelopes: Sequence[Mixture]
    calibration: Network  # the weight of each cue, from both sides' quality
    summary: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def fingerprint(self) -> str:
        """Of the mixtures, without which a speaker's statistics mean nothing."""
        means = b"".join(each.means.tobytes() for each in self._mixtures.values())
        return f"{zlib.crc32(means):08x}"

    @property
    def _mixtures(self) -> dict[str, Mixture]:
        return dict(
            zip(
                [*RANGES, *ENVELOPES],
                [*(each.mixture for each in self.subbands), *self.envelopes],
                strict=True,
            )
        )

    def speech(self, powers: Floats) -> Mask:
        """Which frames of normalized bands are speech. None is, in a recording where hardly any is sure."""
        odds = np.empty(len(powers), np.float32)
        for read, own, span in pieces(len(powers), self.detector.span // 2):
            odds[span] = self.detector(detector_inputs(bands.levels(powers[read])))[own, 0]
        found: Mask = (odds > 0) & ((odds > SURE).sum() >= LEAST_FRAMES)
        return found

    def statistics(self, powers: Floats, speech: Mask | None = None, *, enrol: bool = False) -> Statistics:
        """Of the frames of `speech`, which by default are those that the detector finds."""
        spoken = np.flatnonzero(self.speech(powers) if speech is None else speech)
        sample = spoken[:: max(len(spoken) // MOST_FRAMES + 1, 1 + (len(spoken) > FEW_FRAMES))]
        used = spoken if enrol else sample
        sums = [
            np.zeros((VERSIONS if enrol else 1, *shape[1:]), np.float32) for shape in SHAPES[: len(RANGES)]
        ]
        moments = [np.zeros(shape) for shape in SHAPES[len(RANGES) :]] if enrol else []
        totals, weight = np.zeros(quality.SUMS), len(spoken) / max(len(used), 1)
        for read, _, span in pieces(len(powers), bands.PEAK_REACH if enrol else 1):
            if not len(kept := used[slice(*used.searchsorted([span.start, span.stop]))] - read.start):
                continue
            copies = bands.degraded(powers[read], np.random.default_rng(span.start)) if enrol else []
            for number, levels in enumerate(map(bands.levels, [powers[read], *copies])):
                for total, subband in zip(sums, self.subbands, strict=True):
                    found = subband.statistics(subband.range.features(levels, kept))
                    total[min(number, 1)] += found * (1 / len(copies) if number else weight)
                totals += 0 if number else weight * quality.sums(levels, kept)
            for number, rows in enumerate(envelopes.cepstra(powers[read][kept]) if enrol else ()):
                moments[number] += mixture.expect(self.envelopes[number], rows)[0]
        return Statistics(totals, sums, moments, envelopes.cepstra(powers[sample]))

    def enrolments(self, speakers: Sequence[Statistics]) -> Enrolments:
        stacks = (np.concatenate(each) for each in zip(*(own.subbands for own in speakers), strict=True))
        moments = zip(*(own.envelopes for own in speakers), strict=True)
        return Enrolments(
            quality.measures(np.array([each.quality for each in speakers])),
            list(map(Subband.enrolled, self.subbands, stacks, strict=True)),
            list(map(envelopes.stacked, self.envelopes, moments, strict=True)),
        )

    def prepared(self, test: Statistics) -> Test:
        """An enrolment that has no frames left is tested by some that are drawn from its mixtures."""
        firsts = (each[0] for each in test.subbands)
        cepstra = test.cepstra or list(map(envelopes.drawn, self.envelopes, test.envelopes, strict=True))
        return Test(
            quality.measures(test.quality),
            list(map(Subband.tested, self.subbands, firsts, strict=True)),
            cepstra,
        )

    def scores(self, speakers: Enrolments, test: Test) -> Floats:
        """The log odds that each speaker speaks in the `test`, where that was as likely as not."""
        inputs, cues = test.cues(speakers)
        return np.asarray(np.vecdot(self.calibration(inputs), cues))

    def parts(self) -> ModelParts:
        arrays = stored.network_arrays("detector", self.detector) | stored.network_arrays(
            "calibration", self.calibration
        )
        for name, own in self._mixtures.items():
            arrays |= {f"{name}.{part}": getattr(own, part) for part in ("weights", "means", "variances")}
        for name, each in zip(RANGES, self.subbands, strict=True):
            arrays[f"{name}.channels"] = each.channels.astype(np.float16)
        return ModelParts({}, self.summary, arrays)


def from_parts(parts: ModelParts) -> Background:
    def read(name: str, *shape: int) -> Mixture:
        weights, variances = (
            parts.positive(f"{name}.weights", shape[0]),
            parts.positive(f"{name}.variances", *shape),
        )
        return Mixture(weights, parts.get(f"{name}.means", *shape), variances)

    def subband(name: str) -> Subband:
        shape = COMPONENTS, RANGES[name].width
        return Subband(
            RANGES[name],
            read(name, *shape),
            parts.get(f"{name}.channels", *shape, CHANNELS).astype(np.float32),
        )

    return Background(
        stored.read_network(parts, "detector", bands.BANDS + 1, 1, residual=True),
        list(map(subband, RANGES)),
        [read(name, envelopes.COMPONENTS, each.cepstra) for name, each in ENVELOPES.items()],
        stored.read_network(parts, "calibration", 2 * quality.SUMS, CUES),
        parts.summary,
    )
