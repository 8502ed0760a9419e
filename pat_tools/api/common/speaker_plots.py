"""Pictures of who speaks when, and of how well trials were told apart."""

from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np

from pat_tools.api.common.timeline import Timeline
from pat_tools.corpus.source import Source
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.formats.pictures import Picture
from pat_tools.gmm import detection

PERCENTAGES = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 40, 60])


def turns(source: Source, stream: Stream, found: Segments) -> Picture:
    timeline = replace(Timeline.of(source, stream), turns=found)
    spectrogram = timeline.spectrogram(stream, 4000, 3)
    return lambda figure: spectrogram.draw(timeline.panels(figure, [1])[0], source.name)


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
            *_deviates([false_alarms, misses]).clip(ticks[0], ticks[-1]),
            clip_on=False,  # Without errors, the curve runs along the axes.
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
