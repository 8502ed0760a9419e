"""`pat-analyze`."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np

from pat_tools.api.common.choices import check_hop
from pat_tools.api.common.pat_command import DecodingOptions, PatCommand, at_rate
from pat_tools.arguments import public
from pat_tools.corpus import batch
from pat_tools.corpus.inputs.recordings import AnyInputs, AudioInput, Inputs, opened_alone
from pat_tools.corpus.outputs.destination import Destination, FileOptions
from pat_tools.corpus.outputs.output_format import OutputFormat
from pat_tools.corpus.source import Name, Source
from pat_tools.corpus.tasks import Outcome
from pat_tools.dsp.signal import frames
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.contour import PitchTrack
from pat_tools.errors import InputError, UsageError, naming
from pat_tools.formats import parameters as files
from pat_tools.formats.files import is_read_once
from pat_tools.pat.model import PatModel
from pat_tools.pat.vocoder import arrays, spreading
from pat_tools.pat.vocoder.arrays import VocoderParameters
from pat_tools.pat.vocoder.parameters import SpeechParameters

ENCODERS = {"h5": files.as_hdf5, "npz": files.as_npz}
UNVOICED_HZ = 150.0  # stands in `log_f0` where a recording has no pitch at all


class _Analysis(NamedTuple):
    """What is left to measure must be asked for while the recording is open, unless that is in memory."""

    parameters: SpeechParameters
    track: PitchTrack  # at the wanted hop

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.track.f0), arrays.bin_count(self.parameters.stream.rate)

    def blocks(self) -> files.Blocks:
        return spreading.spectra(self.parameters, self.track.time, self.track.f0)

    def small_arrays(self) -> dict[str, Any]:
        (parameters, track), stream = self, self.parameters.stream
        time, f0 = track.time, track.f0.astype(np.float64)
        known = (time[f0 > 0], f0[f0 > 0]) if f0.any() else ([0], [UNVOICED_HZ])
        marks = np.concatenate([own for _, own in parameters.marked_pieces()]) / stream.rate
        return {
            "time": time,
            "f0": f0,
            "log_f0": np.interp(time, known[0], np.log(known[1])),
            "voicing": track.voicing.astype(np.float64),
            "pitch_marks": marks[parameters.cycles.voiced(marks, 0) & (marks < stream.duration)],
            "rate": stream.rate,
            "length": stream.length,
            "hop": float(track.hop),
        }

    def encoded(self, format: str, *, can_wait: bool) -> files.Chunks:
        return ENCODERS[format](
            self.small_arrays(), self.shape, files.apart(self.blocks(), can_wait=can_wait)
        )


class Analyzer(PatCommand[_Analysis]):
    """Finds a vocoder's parameters every `hop` seconds. The other options are those of `PatCommand`."""

    in_context = False

    @public(PatCommand)
    def __init__(
        self,
        model: PatModel | Name | None = None,
        *,
        hop: float = frames.HOP,
        **options: Unpack[DecodingOptions],
    ) -> None:
        check_hop(hop)
        super().__init__(model, **options)
        self.hop = hop

    @public()
    def __call__(self, audio: AudioInput, rate: float | None = None) -> VocoderParameters:
        """From a file, or an array of shape (samples,) or (samples, channels) at `rate`."""
        with opened_alone(audio, rate) as (source, stream):
            found = self._from_stream(True, source, stream)
            large = (np.concatenate(each, dtype=np.float64) for each in zip(*found.blocks(), strict=True))
            return VocoderParameters.of(found.small_arrays() | dict(zip(files.LARGE, large, strict=True)))

    @public(Destination)
    def write(
        self, inputs: AnyInputs, *, format: str | None = None, **destination: Unpack[FileOptions]
    ) -> None:
        """Write `h5` or `npz` to a `Destination`. Without a `format`, that of `output`'s ending is taken."""
        inputs, to = Inputs.of(inputs), Destination(**destination)
        format = format or ("npz" if to.ending == ".npz" else "h5")
        if format not in ENCODERS:
            raise UsageError(f"there is no format {format!r}; the formats are {', '.join(ENCODERS)}")
        if to.output is not None and not to.force:
            _refuse_other_arrays(os.fspath(to.output))
        job = self._job(
            inputs, OutputFormat[Any](files.ENDINGS[format], partial(_chunks, format), binary=True)
        )
        batch.write(replace(job, analyse=partial(self._for_writing, format)), inputs, to)

    def _for_writing(self, format: str, source: Source, _draw: bool) -> Outcome[Any]:
        with source.open() as stream:
            found = self._from_stream(False, source, stream)
            return Outcome(found if stream.is_in_memory else found.encoded(format, can_wait=False))

    def _from_stream(self, alone: bool, source: Source, stream: Stream) -> _Analysis:
        recording = self._recording(stream, source)
        model = self._model_for(recording)
        decoded = model.tracker.decode(recording, self.limits, posteriors=True)
        tracks = decoded.f0, decoded.voicing_probability, decoded.f0
        track = PitchTrack(frames.HOP, *tracks, stream.duration, stream.rate).with_hop(self.hop)
        return _Analysis(model.analyse(recording, decoded), track)


def _chunks(format: str, _source: Source, found: _Analysis | files.Chunks) -> files.Chunks:
    return found.encoded(format, can_wait=True) if isinstance(found, _Analysis) else found


def _refuse_other_arrays(path: str) -> None:
    """A model is HDF5 too. Any other kind of file is refused as for every command."""
    with suppress(InputError, OSError):
        if not is_read_once(path):
            with files.opened(path) as found:
                if not {"f0", *files.LARGE} <= set(found):
                    raise UsageError(
                        f"the output {path} holds a model or other arrays, and would be replaced; "
                        "give the output another name, or remove that file first"
                    )


@public(PatCommand)
def analyze(
    audio: AudioInput,
    rate: float | None = None,
    *,
    model: PatModel | Name | None = None,
    hop: float = frames.HOP,
    **options: Unpack[DecodingOptions],
) -> VocoderParameters:
    """The parameters of one file or array, which `synthesize` speaks. The options are those of `Analyzer`."""
    return Analyzer(model, hop=hop, **at_rate(options, rate))(audio, rate)


@public()
def load_parameters(path: Name) -> VocoderParameters:
    """From a file of `pat-analyze`'s, or HDF5 or NPZ with pyworld's arrays."""
    with naming(path), files.opened(os.fspath(path)) as found:
        own = VocoderParameters.of({name: np.asarray(each) for name, each in found.items()}).checked()
    return replace(
        own, envelope=own.envelope.astype(np.float64), aperiodicity=own.aperiodicity.astype(np.float64)
    )
