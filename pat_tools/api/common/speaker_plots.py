"""Pictures of who speaks when, and of how well trials were told apart."""

from statistics import NormalDist
from typing import Any

import numpy as np

from pat_tools.api.common.plots import Spectrogram, printable
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.formats.pictures import Picture
from pat_tools.gmm import detection

PERCENTAGES = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 40, 60])


def turns(name: str, stream: Stream, found: Segments) -> Picture:
    spectrogram, speakers = Spectrogram.of(stream, 4000, 3), list(dict.fromkeys(found.labels))

    def picture(figure: Any) -> None:
        upper, lower = figure.subplots(2, sharex=True, height_ratios=[6, 1 + len(speakers)])
        spectrogram.draw(upper, name)
        labels = []
        for row, speaker in enumerate(speakers):
            own = np.array(found.labels) == speaker
            lengths = (found.ends - found.starts)[own]
            lower.broken_barh(
                list(zip(found.starts[own], lengths, strict=True)),
                (row - 0.4, 0.8),
                color=f"C{row}",
                linewidth=0,
            )
            labels.append(f"{printable(speaker)} ({lengths.sum():.0f} s)")
        lower.set_yticks(range(len(speakers)), labels)
        lower.set(xlabel="Time (s)", xlim=spectrogram.span, ylim=(len(speakers) - 0.4, -0.7))

    return picture


def _deviates(shares: Any) -> Floats:
    return np.asarray(np.vectorize(NormalDist().inv_cdf)(np.clip(shares, 1e-5, 1 - 1e-5)))


def det_curve(targets: Floats, nontargets: Floats) -> Picture:
    """The detection error trade-off, on the usual axes of normal deviates."""
    misses, false_alarms = detection.error_rates(targets, nontargets)
    eer, min_dcf, cllr = detection.detection(targets, nontargets)
    ticks = _deviates(PERCENTAGES / 100)

    def picture(figure: Any) -> None:
        figure.set_size_inches(6, 6)
        axes = figure.subplots()
        axes.plot(
            _deviates(false_alarms),
            _deviates(misses),
            label=f"{len(targets)} target and {len(nontargets)} nontarget trials",
        )
        decided = _deviates([(nontargets > 0).mean(), (targets <= 0).mean()]).clip(ticks[0], ticks[-1])
        axes.plot(*decided, "o", color="tab:red", clip_on=False, label="The match column")
        axes.axline((0, 0), slope=1, color="grey", linewidth=0.5)
        for axis in axes.xaxis, axes.yaxis:
            axis.set_ticks(ticks, [f"{each:g}" for each in PERCENTAGES])
        axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]], xlabel="False alarms (%)", ylabel="Misses (%)")
        axes.set_title(f"EER {eer:.2%}, minDCF {min_dcf:.3f}, Cllr {cllr:.3f}")
        axes.grid(alpha=0.3)
        axes.legend(loc="upper right")

    return picture
