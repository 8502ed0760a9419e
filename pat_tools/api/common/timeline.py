"""What the pictures of a recording share: a span of time, a spectrogram, labels and speakers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pat_tools.corpus.source import Source
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stft import Transform
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.errors import InputError

MOST_COLUMNS = 3000
RANGE_DB = 70
MOST_BOUNDARIES = 200  # More would hide the spectrogram.
# Of a label, and across the picture.
LONGEST_LABEL, LINE_CHARACTERS = 20, 150
ROWS = 3  # in which labels make room for each other
STRIP = 0.035  # the height of a row of labels or of one speaker, as a share of the panels'


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in text)


@dataclass(frozen=True)
class Spectrogram:
    levels: Floats  # (columns, bins), in dBFS
    span: tuple[float, float]  # seconds
    top_hz: float

    def draw(self, axes: Any, title: str, peak_db: float | None = None) -> None:
        peak_db = max(self.levels.max(), frames.SILENCE_DB) if peak_db is None else peak_db
        axes.imshow(
            self.levels.T,
            "Greys",
            aspect="auto",
            origin="lower",
            extent=(*self.span, 0, self.top_hz),
            vmin=peak_db - RANGE_DB,
            vmax=peak_db,
        )
        axes.set(ylabel="Frequency (Hz)", title=printable(title))


@dataclass(frozen=True)
class Timeline:
    start: float
    end: float
    labels: Segments | None
    turns: Segments | None

    @staticmethod
    def of(source: Source, *streams: Stream) -> Timeline:
        """All of the streams, or the part that the user wants shown."""
        first, last = streams[0].start, max(each.start + each.duration for each in streams)
        start, end = source.shown or (first, last)
        if start >= last or end <= first:
            raise InputError(f"--plot-range lies outside its {first:g} to {last:g} s")
        return Timeline(max(start, first), min(end, last), source.parts, source.turns)

    def spectrogram(self, stream: Stream, top_hz: float, overlap: int) -> Spectrogram:
        transform = Transform(stream.rate, frames.HOP / 2, overlap)
        bins, times = int((transform.frequencies <= top_hz).sum()), stream.start + transform.times(stream)
        first = max(int(times.searchsorted(self.start, "right")) - 1, 0)
        last = min(int(times.searchsorted(self.end)) + 1, len(times))
        pooled, columns = (last - first) // MOST_COLUMNS + 1, []
        first -= first % pooled
        for piece in transform.pieces(stream, 0, pooled * (500 // pooled + 1)):
            if piece.first >= last:
                break
            if piece.first + piece.count > first:
                spectra = transform.analyse(piece)[max(first - piece.first, 0) : last - piece.first, :bins]
                starts = np.arange(0, len(spectra), pooled)
                columns.append(np.add.reduceat(np.square(np.abs(spectra)), starts) / pooled)
        levels = 10 * np.log10(np.concatenate(columns) * np.float64(stream.level**2) + 1e-20)
        hop = transform.step / transform.rate
        span = times[first] - hop / 2, times[first] + (pooled * len(levels) - 0.5) * hop
        return Spectrogram(levels, span, float(transform.frequencies[bins - 1]))

    def frames(self, time: Floats, most: int = 10 * MOST_COLUMNS) -> slice:
        """The frames that are shown, thinned to the `most`."""
        first, last = time.searchsorted([self.start - frames.HOP, self.end + frames.HOP]).tolist()
        return slice(first, last, (last - first) // most + 1)

    def panels(self, figure: Any, heights: Sequence[float]) -> list[Any]:
        """Axes that share the time, with the labels and the speakers in strips under them."""
        labels, turns = (
            each and each.within(self.start, self.end - self.start).later(self.start)
            for each in (self.labels, self.turns)
        )
        speakers = list(dict.fromkeys(self.turns.labels)) if self.turns else []
        has_labels = bool(labels and any(labels.labels))
        strips = [STRIP * sum(heights) * each for each in (ROWS * has_labels, 1.5 * len(speakers)) if each]
        every = list(
            figure.subplots(
                len(heights) + len(strips), sharex=True, squeeze=False, height_ratios=[*heights, *strips]
            )[:, 0]
        )
        every[-1].set(xlabel="Time (s)", xlim=(self.start, self.end))
        if labels and len(labels.labels) <= MOST_BOUNDARIES:
            edges = np.union1d(labels.starts, labels.ends)
            every[0].vlines(edges, 0, 1, "tab:blue", linewidth=0.6, transform=every[0].get_xaxis_transform())
        if labels and has_labels:
            self._write(every[len(heights)], labels)
        if turns and speakers:
            _colour(every[-1], turns, speakers)
        return every[: len(heights)]

    def _write(self, axes: Any, labels: Segments) -> None:
        """Each label goes into the first row that has room for it. If none has, it is left out."""
        character, reached, left_out = (self.end - self.start) / LINE_CHARACTERS, [-np.inf] * ROWS, 0
        lengths = labels.ends - labels.starts
        axes.broken_barh(
            np.column_stack([labels.starts, lengths]), (-0.6, ROWS + 0.2), color=["0.95", "0.88"], linewidth=0
        )
        is_crowded = len(labels.labels) > MOST_BOUNDARIES
        for middle, label in zip(labels.starts + lengths / 2, labels.labels, strict=True):
            text = printable(label)[:LONGEST_LABEL]
            half = (len(text) + 1) * character / 2
            middle = min(max(middle, self.start + half), self.end - half)
            row = next((row for row in range(ROWS) if reached[row] <= middle - half), None)
            if row is None or is_crowded:
                left_out += 1
            else:
                axes.text(middle, row, text, ha="center", va="center", fontsize=8, in_layout=False)
                reached[row] = middle + half
        axes.set(yticks=[], ylim=(ROWS - 0.4, -0.6))
        if left_out:
            axes.set_title(f"{left_out} labels do not fit; --plot-range shows a part", fontsize=8)


def _colour(axes: Any, turns: Segments, speakers: Sequence[str]) -> None:
    names = []
    for row, speaker in enumerate(speakers):
        own = np.array([each == speaker for each in turns.labels], np.bool_)
        bars = np.column_stack([turns.starts, turns.ends - turns.starts])[own]
        axes.broken_barh(bars, (row - 0.4, 0.8), color=f"C{row}", linewidth=0)
        names.append(f"{printable(speaker)[:LONGEST_LABEL]} ({bars[:, 1].sum():.0f} s)")
    axes.set_yticks(range(len(speakers)), names)
    axes.set(ylim=(len(speakers) - 0.4, -0.6))
