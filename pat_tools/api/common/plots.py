"""What `--plot` draws. Each function measures now, and returns a picture that needs the audio no more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pat_tools.api.common import models
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import frames, lpc
from pat_tools.dsp.signal.stft import Transform
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.contour import PitchTrack
from pat_tools.formats.pictures import Picture
from pat_tools.pat import description, excitation, linear, tracking
from pat_tools.pat.clusters import STATES
from pat_tools.pat.coding import ClusterTrack
from pat_tools.pat.model import Model
from pat_tools.pat.take import Take

if TYPE_CHECKING:
    from pat_tools.gmm.speaker import Speaker
    from pat_tools.lsp.voice import Voice

MOST_COLUMNS = 3000
RANGE_DB = 70
MOST_LABELS = 150  # more would run into each other
PITCH_COLOUR = "tab:red"


@dataclass(frozen=True)
class _Spectrogram:
    levels: Floats  # (columns, bins), in dBFS
    span: tuple[float, float]  # seconds
    top_hz: float

    @staticmethod
    def of(stream: Stream, top_hz: float, overlap: int) -> _Spectrogram:
        transform = Transform(stream.rate, frames.HOP / 2, overlap)
        bins = int((transform.frequencies <= top_hz).sum())
        pooled = len(transform.times(stream)) // MOST_COLUMNS + 1
        columns = []
        for piece in transform.pieces(stream, 0, pooled * (500 // pooled + 1)):
            power = np.square(np.abs(transform.analyse(piece)[:, :bins]))
            columns.append(np.add.reduceat(power, np.arange(0, piece.count, pooled)) / pooled)
        levels = 10 * np.log10(np.concatenate(columns) * np.float64(stream.level**2) + 1e-20)
        return _Spectrogram(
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
        axes.set(ylabel="Frequency (Hz)", title=_printable(title))


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in text)


def _gapped(f0: Floats) -> Floats:
    return np.where(f0 > 0, f0, np.nan)


def pitch(name: str, stream: Stream, track: PitchTrack) -> Picture:
    spectrogram = _Spectrogram.of(stream, max(1000, 2 * track.f0.max()), 12)

    def picture(figure: Any) -> None:
        upper, lower = figure.subplots(2, sharex=True, height_ratios=[5, 1])
        spectrogram.draw(upper, name)
        upper.plot(track.time, _gapped(track.f0), ".-", color=PITCH_COLOUR, markersize=3, label="f0")
        upper.legend(loc="upper right")
        lower.plot(track.time, track.voicing, linewidth=1)
        lower.set(xlabel="Time (s)", ylabel="Voicing", ylim=(-0.05, 1.05), xlim=spectrogram.span)

    return picture


def clusters(name: str, stream: Stream, track: ClusterTrack) -> Picture:
    spectrogram, segments = _Spectrogram.of(stream, description.RATE / 2, 3), track.segments

    def picture(figure: Any) -> None:
        upper, lower = figure.subplots(2, sharex=True, height_ratios=[3, 2])
        spectrogram.draw(upper, name)
        used, rows = np.unique(track.cluster, return_inverse=True)
        colours = np.where(track.f0 > 0, PITCH_COLOUR, "tab:blue")
        some = slice(None, None, len(rows) // (10 * MOST_COLUMNS) + 1)
        lower.scatter(track.time[some], rows[some], s=12, c=colours[some], marker="s", linewidths=0)
        lower.set_yticks(
            range(len(used)), [_cluster_name(track.phones, number) for number in used], fontsize=6
        )
        lower.set(xlabel="Time (s)", ylabel="Cluster (voiced frames in red)", xlim=spectrogram.span)
        lower.grid(axis="y", alpha=0.2)
        if len(segments.labels) <= MOST_LABELS:
            upper.vlines(segments.starts[1:], 0, spectrogram.top_hz, "tab:blue", linewidth=0.6)
            for start, end, label in zip(segments.starts, segments.ends, segments.labels, strict=True):
                lower.text(
                    (start + end) / 2,
                    1.03,
                    _printable(label),
                    transform=lower.get_xaxis_transform(),
                    ha="center",
                    fontsize=7,
                    rotation=90 * (len(segments.labels) > 50),
                )

    return picture


def speech(name: str, before: Stream | None, after: Stream) -> Picture:
    after, model = replace(after, place=(before or after).place), models.load_model()
    streams = ({"before": before} if before else {}) | {"after": after}
    spectrograms = {title: _Spectrogram.of(stream, after.rate / 2, 6) for title, stream in streams.items()}
    tracks = {
        title: tracking.track(model, Take(stream), model.settings.pitch_range)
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


@dataclass(frozen=True)
class _Envelopes:
    title: str
    hertz: Floats
    levels: Floats  # a row for each, in dB
    names: Sequence[str]
    voiced: Sequence[bool]


def _of_clusters(model: Model) -> _Envelopes:
    settings = model.settings
    if clusters := model.clusters:
        shares, hertz = clusters.shares, description.centres(description.BANDS)[clusters.usual.heard]
        levels = clusters.shapes[STATES // 2 :: STATES, clusters.usual.heard]
    else:
        shares = np.array(model.summary.get("cluster_shares", [1] * settings.clusters))
        hertz, levels = excitation.frequencies(settings), linear.mean_envelopes(model)
    used = np.flatnonzero(shares)
    names = [f"{_cluster_name(model.phones, number)} ({shares[number]:.1%})" for number in used]
    title = "The clusters' envelopes and shares of the training frames: voiced in red, unvoiced in blue"
    return _Envelopes(title, hertz, levels[used], names, (used < settings.voiced_clusters).tolist())


def _of_voice(voice: Voice) -> _Envelopes:
    settings, size = voice.settings, 512
    response = lpc.response(lpc.from_lsp(voice.models.means[:, settings.states // 2]), size)
    levels = -20 * np.log10(np.abs(response * np.fft.rfft([1, -settings.pre_emphasis], size)) + 1e-9)
    names = [_cluster_name(voice.phones, number) for number in range(len(levels))]
    title = "The envelope of each HMM's middle state: mostly voiced in red, the rest in blue"
    return _Envelopes(
        title, np.fft.rfftfreq(size, 1 / settings.rate), levels, names, (voice.voicing > 0.5).tolist()
    )


def _of_speaker(speaker: Speaker) -> _Envelopes:
    from pat_tools.gmm import features

    basis, weights = features.to_cepstra(speaker.settings, speaker.settings.high_hz), speaker.mixture.weights
    heard, order = basis.any(axis=1), np.argsort(-weights)
    levels = speaker.mixture.means[order] @ basis[heard].T * 10 / np.log(10)
    names = [f"{n} ({weights[n]:.1%})" for n in order]
    title = "The Gaussians' mean mel spectra and weights"
    return _Envelopes(title, features.centres(speaker.settings)[heard], levels, names, [False] * len(names))


def envelopes(model: Any) -> Picture:
    """A panel for each cluster that is used, each phone of a voice, or each Gaussian of a speaker."""
    makers: dict[str, Any] = {"pat": _of_clusters, "voice": _of_voice, "gmm": _of_speaker}
    found: _Envelopes = makers[model.KIND](model)
    count = min(len(found.names), MOST_LABELS)

    def picture(figure: Any) -> None:
        columns = int(np.ceil(np.sqrt(1.5 * count)))
        rows = -(-count // columns)
        figure.set_size_inches(max(12, 1.4 * columns), max(6, 1.2 * rows))
        panels = figure.subplots(rows, columns, squeeze=False).ravel()
        for place, (axes, levels) in enumerate(zip(panels[:count], found.levels, strict=False)):
            colour = PITCH_COLOUR if found.voiced[place] else "tab:blue"
            axes.plot(found.hertz / 1000, levels - levels.max(), color=colour, linewidth=1)
            axes.set(xlim=(0, found.hertz[-1] / 1000), ylim=(-RANGE_DB, 5))
            axes.set_title(found.names[place], fontsize=8)
            axes.tick_params(
                labelsize=7, labelleft=place % columns == 0, labelbottom=place >= count - columns
            )
        for axes in panels[count:]:
            axes.remove()
        figure.suptitle(
            found.title + (f" (the first {count} of {len(found.names)})" if count < len(found.names) else "")
        )
        figure.supxlabel("Frequency (kHz)")
        figure.supylabel("Level (dB)")

    return picture


def _cluster_name(phones: Sequence[str], number: Any) -> str:
    return _printable(f"{number} {phones[number]}") if phones else str(number)
