"""What `--plot` draws. Each function measures now, and returns a picture that needs the audio no more."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pat_tools.api.common import models
from pat_tools.api.common.timeline import Timeline, printable
from pat_tools.corpus.source import Source
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.contour import PitchTrack
from pat_tools.formats.pictures import Picture
from pat_tools.pat.clusters.features import RATE
from pat_tools.pat.clusters.track import ClusterTrack
from pat_tools.pat.tube.recording import Recording

PITCH_COLOUR = "tab:red"
MOST_TICKS = 24  # More names would run into each other.


def _gapped(f0: Floats) -> Floats:
    return np.where(f0 > 0, f0, np.nan)


def pitch(source: Source, stream: Stream, track: PitchTrack) -> Picture:
    timeline = Timeline.of(source, stream)
    some = timeline.frames(track.time)
    spectrogram = timeline.spectrogram(stream, max(1000, 2 * track.f0[some].max(initial=0)), 12)

    def picture(figure: Any) -> None:
        upper, lower = timeline.panels(figure, [5, 1])
        spectrogram.draw(upper, source.name)
        upper.plot(
            track.time[some], _gapped(track.f0[some]), ".-", color=PITCH_COLOUR, markersize=3, label="f0"
        )
        upper.legend(loc="upper right")
        lower.plot(track.time[some], track.voicing[some], linewidth=1)
        lower.set(ylabel="Voicing", ylim=(-0.05, 1.05))

    return picture


def clusters(source: Source, stream: Stream, track: ClusterTrack) -> Picture:
    timeline = replace(Timeline.of(source, stream), labels=track.segments)
    spectrogram, some = timeline.spectrogram(stream, RATE / 2, 3), timeline.frames(track.time)

    def picture(figure: Any) -> None:
        upper, lower = timeline.panels(figure, [1, 1])
        spectrogram.draw(upper, source.name)
        used, rows = np.unique(track.cluster[some], return_inverse=True)
        colours = np.where(track.f0[some] > 0, PITCH_COLOUR, "tab:blue")
        lower.scatter(track.time[some], rows, s=12, c=colours, marker="s", linewidths=0)
        named = slice(None, None, len(used) // MOST_TICKS + 1)
        names = [cluster_name(track.phones, number) for number in used[named]]
        lower.set_yticks(range(len(used))[named], names, fontsize=6)
        lower.set(ylabel="Cluster (voiced frames in red)")
        lower.grid(axis="y", alpha=0.2)

    return picture


def speech(source: Source, before: Stream | None, after: Stream) -> Picture:
    after, model = replace(after, place=(before or after).place), models.load_model()
    streams = ({"before": before} if before else {}) | {"after": after}
    timeline = Timeline.of(source, *streams.values())
    spectrograms = {title: timeline.spectrogram(each, after.rate / 2, 6) for title, each in streams.items()}
    tracks = {
        title: model.tracker.track(Recording(stream), model.settings.pitch_range)
        for title, stream in streams.items()
    }
    peak_db = max(frames.SILENCE_DB, *(each.levels.max() for each in spectrograms.values()))

    def picture(figure: Any) -> None:
        *panels, lower = timeline.panels(figure, [*[3] * len(streams), 2])
        for axes, (title, spectrogram) in zip(panels, spectrograms.items(), strict=True):
            spectrogram.draw(axes, f"{source.name}: {title}", peak_db)
        for title, track in tracks.items():
            some, colour = timeline.frames(track.time), PITCH_COLOUR if title == "after" else "tab:blue"
            lower.plot(track.time[some], _gapped(track.f0[some]), color=colour, label=title)
        lower.legend(loc="upper right", ncols=2)
        lower.set(ylabel="Pitch (Hz)")

    return picture


def cluster_name(phones: Sequence[str], number: Any) -> str:
    return printable(f"{number} {phones[number]}") if phones else str(number)
