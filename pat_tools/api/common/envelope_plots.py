"""What `pat-info --plot` draws: the envelopes of a model of any kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pat_tools.api.common.plots import PITCH_COLOUR, cluster_name
from pat_tools.api.common.timeline import RANGE_DB
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal import lpc
from pat_tools.formats.pictures import Picture
from pat_tools.gmm.speaker import Speaker
from pat_tools.lsp.voice import Voice
from pat_tools.pat.model import PatModel

MOST_ENVELOPES = 150


@dataclass(frozen=True)
class _Envelopes:
    title: str
    hertz: Floats
    levels: Floats  # a row for each, in dB
    names: Sequence[str]
    voiced: Sequence[bool]


def _of_clusters(model: PatModel) -> _Envelopes:
    settings, (hertz, levels, shares) = model.settings, model.mean_spectra()
    used = np.flatnonzero(shares)
    names = [f"{cluster_name(model.phones, number)} ({shares[number]:.1%})" for number in used]
    title = "The clusters' envelopes and shares of the training frames: voiced in red, unvoiced in blue"
    return _Envelopes(title, hertz, levels[used], names, (used < settings.voiced_clusters).tolist())


def _of_voice(voice: Voice) -> _Envelopes:
    settings, size = voice.settings, 512
    response = lpc.response(lpc.from_lsp(voice.models.means[:, settings.states // 2]), size)
    levels = -20 * np.log10(np.abs(response * np.fft.rfft([1, -settings.pre_emphasis], size)) + 1e-9)
    names = [cluster_name(voice.phones, number) for number in range(len(levels))]
    title = "The envelope of each HMM's middle state: mostly voiced in red, the rest in blue"
    return _Envelopes(
        title, np.fft.rfftfreq(size, 1 / settings.rate), levels, names, (voice.voicing > 0.5).tolist()
    )


def _of_speaker(speaker: Speaker) -> _Envelopes:
    from pat_tools.gmm import features

    basis, weights = features.to_cepstra(speaker.settings, speaker.band), speaker.mixture.weights
    used, order = basis.any(axis=1), np.argsort(-weights)
    levels = speaker.mixture.means[order] @ basis[used].T * 10 / np.log(10)
    names = [f"{n} ({weights[n]:.1%})" for n in order]
    title = "The Gaussians' mean mel spectra and weights"
    return _Envelopes(title, features.centres(speaker.settings)[used], levels, names, [False] * len(names))


def envelopes(model: Any) -> Picture:
    """A panel for each cluster that is used, each phone of a voice, or each Gaussian of a speaker."""
    makers: dict[str, Any] = {"pat": _of_clusters, "voice": _of_voice, "gmm": _of_speaker}
    found: _Envelopes = makers[model.KIND](model)
    count = min(len(found.names), MOST_ENVELOPES)

    def picture(figure: Any) -> None:
        columns = int(np.ceil(np.sqrt(1.5 * count)))
        rows = -(-count // columns)
        figure.set_size_inches(max(12, 1.4 * columns), max(6, 1.2 * rows))
        panels = figure.subplots(rows, columns, squeeze=False).ravel()
        for place, (axes, levels) in enumerate(zip(panels[:count], found.levels, strict=False)):
            mean = PITCH_COLOUR if found.voiced[place] else "tab:blue"
            axes.plot(found.hertz / 1000, levels - levels.max(), color=mean, linewidth=1)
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
