"""What `--plot` draws. Each function measures now, and returns a picture that needs the audio no more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pat_tools.api.common import models
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stft import Transform
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.contour import PitchTrack
from pat_tools.formats.pictures import Picture
from pat_tools.pat.clusters.features import RATE
from pat_tools.pat.clusters.track import ClusterTrack
from pat_tools.pat.tube.recording import Recording

MOST_COLUMNS = 3000
RANGE_DB = 70
MOST_LABELS = 150  # more would run into each other
PITCH_COLOUR = "tab:red"


@dataclass(frozen=True)
class Spectrogram:
    levels: Floats  # (columns, bins), in dBFS
    span: tuple[float, float]  # seconds
    top_hz: float

    @staticmethod
    def of(stream: Stream, top_hz: float, overlap: int) -> Spectrogram:
        transform = Transform(stream.rate, frames.HOP / 2, overlap)
        bins = int((transform.frequencies <= top_hz).sum())
        pooled = len(transform.times(stream)) // MOST_COLUMNS + 1
        columns = []
        for piece in transform.pieces(stream, 0, pooled * (500 // pooled + 1)):
            power = np.square(np.abs(transform.analyse(piece)[:, :bins]))
            columns.append(np.add.reduceat(power, np.arange(0, piece.count, pooled)) / pooled)
        levels = 10 * np.log10(np.concatenate(columns) * np.float64(stream.level**2) + 1e-20)
        return Spectrogram(
            levels, (stream.start, stream.start + stream.duration), float(transform.frequencies[bins - 1])
        )

    def draw(self, axes: Any, title: str, peak_db: float | None = None) -> None:
        peak_db = max(self.levels.max(), frames.SILENCE_DB) if peak_db is None else peak_db
        extent = *self.span, 0, self.top_hz
        axes.imshow(
            self.levels.T,
            "Greys",
            aspect="auto",
            origin="lower",
            extent=extent,
            vmin=peak_db - RANGE_DB,
            vmax=peak_db,
        )
        axes.set(ylabel="Frequency (Hz)", title=printable(title))


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in text)


def _gapped(f0: Floats) -> Floats:
    return np.where(f0 > 0, f0, np.nan)


def pitch(name: str, stream: Stream, track: PitchTrack) -> Picture:
    spectrogram = Spectrogram.of(stream, max(1000, 2 * track.f0.max()), 12)

    def picture(figure: Any) -> None:
        upper, lower = figure.subplots(2, sharex=True, height_ratios=[5, 1])
        spectrogram.draw(upper, name)
        upper.plot(track.time, _gapped(track.f0), ".-", color=PITCH_COLOUR, markersize=3, label="f0")
        upper.legend(loc="upper right")
        lower.plot(track.time, track.voicing, linewidth=1)
        lower.set(xlabel="Time (s)", ylabel="Voicing", ylim=(-0.05, 1.05), xlim=spectrogram.span)

    return picture


def clusters(name: str, stream: Stream, track: ClusterTrack) -> Picture:
    spectrogram, segments = Spectrogram.of(stream, RATE / 2, 3), track.segments

    def picture(figure: Any) -> None:
        upper, lower = figure.subplots(2, sharex=True, height_ratios=[3, 2])
        spectrogram.draw(upper, name)
        used, rows = np.unique(track.cluster, return_inverse=True)
        colours = np.where(track.f0 > 0, PITCH_COLOUR, "tab:blue")
        some = slice(None, None, len(rows) // (10 * MOST_COLUMNS) + 1)
        lower.scatter(track.time[some], rows[some], s=12, c=colours[some], marker="s", linewidths=0)
        lower.set_yticks(
            range(len(used)), [cluster_name(track.phones, number) for number in used], fontsize=6
        )
        lower.set(xlabel="Time (s)", ylabel="Cluster (voiced frames in red)", xlim=spectrogram.span)
        lower.grid(axis="y", alpha=0.2)
        if len(segments.labels) <= MOST_LABELS:
            upper.vlines(segments.starts[1:], 0, spectrogram.top_hz, "tab:blue", linewidth=0.6)
            for start, end, label in zip(segments.starts, segments.ends, segments.labels, strict=True):
                lower.text(
                    (start + end) / 2,
                    1.03,
                    printable(label),
                    transform=lower.get_xaxis_transform(),
                    ha="center",
                    fontsize=7,
                    rotation=90 * (len(segments.labels) > 50),
                )

    return picture


def speech(name: str, before: Stream | None, after: Stream) -> Picture:
    after, model = replace(after, place=(before or after).place), models.load_model()
    streams = ({"before": before} if before else {}) | {"after": after}
    spectrograms = {title: Spectrogram.of(stream, after.rate / 2, 6) for title, stream in streams.items()}
    tracks = {
        title: model.tracker.track(Recording(stream), model.settings.pitch_range)
        for title, stream in streams.items()
    }
    peak_db = max(frames.SILENCE_DB, *(each.levels.max() for each in spectrograms.values()))

    def picture(figure: Any) -> None:
        *panels, lower = figure.subplots(
            len(streams) + 1, sharex=True, height_ratios=[*[3] * len(streams), 2]
        )
        for axes, (title, spectrogram) in zip(panels, spectrograms.items(), strict=True):
            spectrogram.draw(axes, f"{name}: {title}", peak_db)
        for title, track in tracks.items():
            lower.plot(
                track.time,
                _gapped(track.f0),
                color=PITCH_COLOUR if title == "after" else "tab:blue",
                label=title,
            )
        lower.legend(loc="upper right")
        lower.set(xlabel="Time (s)", ylabel="Pitch (Hz)", xlim=spectrograms["after"].span)

    return picture


def cluster_name(phones: Sequence[str], number: Any) -> str:
    return printable(f"{number} {phones[number]}") if phones else str(number)
