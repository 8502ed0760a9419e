"""`pat-cluster`."""

from collections.abc import Iterator
from typing import Any

from pat_tools.api.common import plots
from pat_tools.api.common.pat_command import Analyser, Limits
from pat_tools.corpus.inputs.recordings import AnyInputs
from pat_tools.corpus.outputs.destination import Destination
from pat_tools.corpus.outputs.output_format import Layout
from pat_tools.corpus.source import Name, Source
from pat_tools.dsp.arrays import Floats
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.contour import Contour
from pat_tools.errors import UsageError
from pat_tools.formats.pictures import Picture
from pat_tools.formats.tables import cluster_tracks
from pat_tools.pat import coding, tracking
from pat_tools.pat.coding import ClusterTrack
from pat_tools.pat.take import Take


def _rows(source: Source, track: ClusterTrack) -> Iterator[bytes]:
    return cluster_tracks.rows(source.name, track, source.parts)


def _textgrid(source: Source, track: ClusterTrack) -> Iterator[bytes]:
    return cluster_tracks.as_textgrid(track, source.parts)


LAYOUTS = {
    "csv": Layout(cluster_tracks.CSV_ENDING, _rows, cluster_tracks.HEADER),
    "textgrid": Layout(cluster_tracks.TEXTGRID_ENDING, _textgrid),
}


class Clusterer(Analyser[ClusterTrack]):
    """Finds each frame's cluster, pitch and gain. The options are those of `Analyser`."""

    def __call__(self, audio: Name | Floats, rate: int | None = None) -> ClusterTrack:
        """Decode a file, or an array of shape (samples,) or (samples, channels) at `rate`."""
        return self._one(audio, rate)

    def write(self, inputs: AnyInputs, *, format: str | None = None, **destination: Any) -> None:
        """Write frames as `csv`, or segments as a `textgrid`, to a `Destination`.

        Without a `format`, an `output` that ends in .TextGrid is one.
        """
        to = Destination(**destination)
        format = format or ("textgrid" if to.ending == ".textgrid" else "csv")
        if format not in LAYOUTS:
            raise UsageError(f"there is no format {format!r}; the formats are {', '.join(LAYOUTS)}")
        self._write(inputs, LAYOUTS[format], to)

    def _analyse(self, take: Take, given: Contour | None, limits: Limits) -> ClusterTrack:
        model = self._model_for(take)
        return coding.encode(model, take, tracking.read(model, take, limits))[0]

    def _draw(self, name: str, stream: Stream, result: ClusterTrack) -> Picture:
        return plots.clusters(name, stream, result)


def cluster(audio: Name | Floats, rate: int | None = None, **options: Any) -> ClusterTrack:
    """The clusters of one file or array. The options are those of `Clusterer`."""
    return Clusterer(**options)(audio, rate)
