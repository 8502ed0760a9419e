"""`pat-cluster`."""

from collections.abc import Iterator
from typing import Unpack

from pat_tools.api.common import plots
from pat_tools.api.common.pat_command import DecodingOptions, PatCommand, at_rate
from pat_tools.arguments import public
from pat_tools.corpus import batch
from pat_tools.corpus.inputs.recordings import AnyInputs, AudioInput, Inputs
from pat_tools.corpus.outputs.destination import Destination, DestinationOptions
from pat_tools.corpus.outputs.output_format import OutputFormat
from pat_tools.corpus.source import Name, Source
from pat_tools.corpus.tasks import Steps, finished
from pat_tools.dsp.signal.stream import Stream
from pat_tools.errors import UsageError
from pat_tools.formats.pictures import Picture
from pat_tools.formats.tables import cluster_tracks
from pat_tools.pat.clusters.track import ClusterTrack
from pat_tools.pat.model import PatModel


def _rows(source: Source, track: ClusterTrack) -> Iterator[bytes]:
    return cluster_tracks.rows(source.name, track, source.parts)


def _textgrid(source: Source, track: ClusterTrack) -> Iterator[bytes]:
    return cluster_tracks.as_textgrid(track, source.parts)


OUTPUT_FORMATS = {
    "csv": OutputFormat(cluster_tracks.CSV_ENDING, _rows, cluster_tracks.HEADER),
    "textgrid": OutputFormat(cluster_tracks.TEXTGRID_ENDING, _textgrid),
}


class Clusterer(PatCommand[ClusterTrack]):
    """Finds each frame's cluster, pitch and gain. The options are those of `PatCommand`."""

    @public(PatCommand)
    def __init__(self, model: PatModel | Name | None = None, **options: Unpack[DecodingOptions]) -> None:
        super().__init__(model, **options)

    @public()
    def __call__(self, audio: AudioInput, rate: float | None = None) -> ClusterTrack:
        """Decode a file, or an array of shape (samples,) or (samples, channels) at `rate`."""
        return self._one(audio, rate)

    @public(Destination)
    def write(
        self, inputs: AnyInputs, *, format: str | None = None, **destination: Unpack[DestinationOptions]
    ) -> None:
        """Write frames as `csv`, or segments as a `textgrid`, to a `Destination`.

        Without a `format`, an `output` that ends in .TextGrid is one.
        """
        to = Destination(**destination)
        format = format or ("textgrid" if to.ending == ".textgrid" else "csv")
        if format not in OUTPUT_FORMATS:
            raise UsageError(f"there is no format {format!r}; the formats are {', '.join(OUTPUT_FORMATS)}")
        inputs = Inputs.of(inputs)
        batch.write(self._job(inputs, OUTPUT_FORMATS[format]), inputs, to)

    def _from_stream(self, alone: bool, source: Source, stream: Stream) -> ClusterTrack:
        return finished(self._steps(alone, source, stream))

    def _steps(self, alone: bool, source: Source, stream: Stream) -> Steps[ClusterTrack]:
        recording = self._recording(stream, source)
        model = self._model_for(recording)
        decoded = model.tracker.decode(recording, self.limits)
        yield
        return model.cluster(recording, decoded)

    def _draw(self, source: Source, stream: Stream, result: ClusterTrack) -> Picture:
        return plots.clusters(source, stream, result)


@public(PatCommand)
def cluster(
    audio: AudioInput,
    rate: float | None = None,
    *,
    model: PatModel | Name | None = None,
    **options: Unpack[DecodingOptions],
) -> ClusterTrack:
    """The clusters of one file or array. The options are those of `Clusterer`."""
    return Clusterer(model, **at_rate(options, rate))(audio, rate)
