"""What `pat-measure --plot` draws."""

import csv
import io
from typing import Any

import numpy as np

from pat_tools.api.common.plots import PITCH_COLOUR
from pat_tools.api.common.timeline import MOST_COLUMNS, Timeline, printable
from pat_tools.corpus.source import Source
from pat_tools.dsp.signal.stream import Stream
from pat_tools.formats.pictures import Picture
from pat_tools.formats.tables import table
from pat_tools.formats.tables.measures import INTERVAL_COLUMNS, SUMMARY_COLUMNS
from pat_tools.pat.measures.track import Measures

TOP_HZ, MOST_VOWELS = 6000, 40
FORMANT_COLOURS = {"f1": "tab:red", "f2": "tab:blue", "f3": "tab:orange", "f4": "tab:green"}


def formants(source: Source, stream: Stream, found: Measures) -> Picture:
    timeline = Timeline.of(source, stream)
    spectrogram, some = timeline.spectrogram(stream, TOP_HZ, 2), timeline.frames(found.time, MOST_COLUMNS)

    def picture(figure: Any) -> None:
        upper, lower = timeline.panels(figure, [4, 1])
        spectrogram.draw(upper, source.name)
        for formant, colour in FORMANT_COLOURS.items():
            upper.plot(
                found.time[some],
                getattr(found, formant)[some],
                ".",
                color=colour,
                markersize=3,
                label=formant.upper(),
            )
        upper.legend(loc="upper right", ncols=4)
        lower.plot(found.time[some], found.f0[some], color=PITCH_COLOUR)
        lower.set(ylabel="Pitch (Hz)")

    return picture


def vowel_chart(summary: bytes) -> Picture:
    """From the rows of --summary. Each label is written at its median, in an ellipse of one deviation."""
    vowels: dict[str, list[tuple[float, float]]] = {}
    for cells in csv.reader(io.StringIO(summary.decode(errors="replace"), newline="")):
        row = dict(zip((*INTERVAL_COLUMNS, *SUMMARY_COLUMNS), cells, strict=False))
        if row["f1"][0].isdigit() and row["f2"][0].isdigit():
            label = table.plain_text(row["label"] if row["label"] != "NA" else row["file"].rpartition("/")[2])
            vowels.setdefault(label, []).append((float(row["f2"]), float(row["f1"])))

    def picture(figure: Any) -> None:
        figure.set_size_inches(8, 6.5)
        axes, turns = figure.subplots(), np.linspace(0, 2 * np.pi, 60)
        for label, own in sorted(vowels.items()):
            points = np.array(own)
            (dots,) = axes.plot(*points.T, ".", markersize=4, alpha=0.45)
            if len(vowels) <= MOST_VOWELS:
                middle, text = np.median(points, axis=0), printable(label)[:20]
                axes.text(
                    *middle,
                    text,
                    color=dots.get_color(),
                    fontsize=13,
                    weight="bold",
                    ha="center",
                    va="center",
                )
                if len(points) > 4:
                    root = np.linalg.cholesky(np.cov(points.T) + np.eye(2))
                    outline = points.mean(axis=0)[:, None] + root @ [np.cos(turns), np.sin(turns)]
                    axes.plot(*outline, color=dots.get_color(), linewidth=0.8)
        axes.set(xlabel="F2 (Hz)", ylabel="F1 (Hz)", title=f"{sum(map(len, vowels.values()))} intervals")
        axes.invert_xaxis()
        axes.invert_yaxis()

    return picture
