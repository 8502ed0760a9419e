"""Measures as CSV: a row for each frame, for each interval, or for points in each interval."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pat_tools.dsp.tracks.segments import Segments, Stretches
from pat_tools.formats.tables import table
from pat_tools.pat.measures.screening import Screening
from pat_tools.pat.measures.track import NAMES, Measures

FRAME_COLUMNS = tuple(name for name in NAMES if name != "b4")
INTERVAL_COLUMNS = "file", "speaker", "label", "previous", "next", "word", "start", "end", "duration"
POINT_COLUMNS = "point", "time", *NAMES, "f0_semitones"
SUMMARY_COLUMNS = *NAMES, "f0_semitones", "voiced_share", "jitter", "shimmer"
DECIMALS = dict.fromkeys([*POINT_COLUMNS, *Screening._fields], 1) | {"point": 0, "bandwidth_hz": 0}
DECIMALS |= dict.fromkeys(["f0", "f0_semitones", "hnr_db", "cpp_db", "h1h2_db"], 2)
DECIMALS |= dict.fromkeys(["creak", "voiced_share", "speech_share"], 3)
DECIMALS |= dict.fromkeys(["time", "start", "end", "duration"], 4)
DECIMALS |= dict.fromkeys(["jitter", "shimmer", "clipped_share"], 6)
TOUCHING = 1e-4  # seconds


def frame_rows(
    name: str, measures: Measures, hop: float, parts: Segments | None, turns: Segments | None
) -> Iterator[bytes]:
    kept = parts.at(measures.time) >= 0 if parts else slice(None)
    columns = [(getattr(measures, each)[kept], DECIMALS[each]) for each in FRAME_COLUMNS]
    time = measures.time[kept]
    return table.numeric_rows(
        name, [(time, table.time_decimals(hop)), *columns], "NA", *table.speaker_cells(turns, time)
    )


@dataclass(frozen=True)
class Intervals:
    """The stretches of one recording that get rows, and what is known of them besides their sound."""

    stretches: Stretches
    median_f0: Mapping[str | None, float]  # each speaker's
    match: re.Pattern[str] | None
    tiers: Sequence[Segments | None]  # the words, and then any others

    def _described(self) -> Iterator[tuple[float, float, float, list[str], list[str]]]:
        """Each chosen interval's times, its speaker's pitch, its INTERVAL_COLUMNS, and its other labels."""
        parts, shown, speakers = self.stretches.parts, self.stretches.shown, self.stretches.speakers
        starts, ends, labels = parts.starts, parts.ends, parts.labels
        over = [
            [tier.labels[at] if at >= 0 else "" for at in tier.at((starts + ends) / 2)]
            if tier
            else [""] * len(labels)
            for tier in self.tiers
        ]
        touches = [False, *(starts[1:] - ends[:-1] < TOUCHING), False]
        for at, (start, end, label) in enumerate(zip(starts.tolist(), ends.tolist(), labels, strict=True)):
            if not self.match or self.match.search(label):
                around = labels[at - 1] if touches[at] else "", labels[at + 1] if touches[at + 1] else ""
                texts = self.stretches.name, speakers[at], label, *around, *(each[at] for each in over)
                cells = [table.text_cell(each) if each else "NA" for each in texts]
                times = _numbers({"start": shown.starts[at], "end": shown.ends[at], "duration": end - start})
                yield start, end, self.median_f0[speakers[at]], [*cells[:6], *times], cells[6:]

    def summary_rows(self, measures: Measures) -> Iterator[bytes]:
        screening = _numbers(measures.screening._asdict()) if measures.screening else []
        for start, end, median, first, last in self._described():
            values = _with_semitones(measures.summary(start, end), median)
            yield table.line(
                [*first, *_numbers({name: values[name] for name in SUMMARY_COLUMNS}), *screening, *last]
            )

    def point_rows(self, measures: Measures, count: int) -> Iterator[bytes]:
        """At the middles of `count` equal parts of each interval."""
        described = list(self._described())
        starts, ends = np.array([each[:2] for each in described]).reshape(-1, 2).T
        points = measures.at(
            (starts[:, None] + np.outer(ends - starts, np.arange(0.5, count) / count)).ravel()
        )
        for row in range(len(points.time)):
            values = {"point": row % count + 1} | {
                name: getattr(points, name)[row] for name in ("time", *NAMES)
            }
            *_, median, first, last = described[row // count]
            yield table.line([*first, *_numbers(_with_semitones(values, median)), *last])


def _with_semitones(values: dict[str, float], median_f0: float) -> dict[str, float]:
    return values | {"f0_semitones": 12 * np.log2(values["f0"] / median_f0)}


def _numbers(values: Mapping[str, float]) -> list[str]:
    return [f"{value:z.{DECIMALS[name]}f}" if value == value else "NA" for name, value in values.items()]
