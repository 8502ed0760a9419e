"""`pat-analyze`."""

import os
from collections.abc import Callable, Iterator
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
from pat_tools.pat.vocoder import arrays
from pat_tools.pat.vocoder.arrays import VocoderParameters

ENCODERS = {"h5": files.as_hdf5, "npz": files.as_npz}
UNVOICED_HZ = 150.0  # stands in `log_f0` where a recording has no pitch at all


class _Analysis(NamedTuple):
    """Its `blocks` of envelope and aperiodicity must be taken while the recording is open."""

    small: dict[str, Any]
    shape: tuple[int, int]
    blocks: files.Blocks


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
            small, _, blocks = self._from_stream(True, source, stream)
            large = dict(
                zip(
                    files.LARGE,
                    map(partial(np.concatenate, dtype=np.float64), zip(*blocks, strict=True)),
                    strict=True,
                )
            )
        return VocoderParameters.of(small | large)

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
        job = self._job(inputs, OutputFormat[Any](files.ENDINGS[format], _as_they_are, binary=True))
        batch.write(replace(job, analyse=partial(self._encoded, ENCODERS[format])), inputs, to)

    def _encoded(self, encode: Callable[..., Iterator[bytes]], source: Source, _draw: bool) -> Outcome[Any]:
        with source.open() as stream:
            return Outcome(encode(*self._from_stream(False, source, stream)))

    def _from_stream(self, alone: bool, source: Source, stream: Stream) -> _Analysis:
        recording = self._recording(stream, source)
        model = self._model_for(recording)
        decoded = model.tracker.decode(recording, self.limits, posteriors=True)
        parameters = model.analyse(recording, decoded)
        tracks = decoded.f0, decoded.voicing_probability, decoded.f0
        track = PitchTrack(frames.HOP, *tracks, stream.duration, stream.rate).with_hop(self.hop)
        time, f0 = track.time, track.f0.astype(np.float64)
        known = (time[f0 > 0], f0[f0 > 0]) if f0.any() else ([0], [UNVOICED_HZ])
        marks = np.concatenate([own for _, own in parameters.marked_pieces()]) / stream.rate
        small = {
            "time": time,
            "f0": f0,
            "log_f0": np.interp(time, known[0], np.log(known[1])),
            "voicing": track.voicing.astype(np.float64),
            "pitch_marks": marks[parameters.cycles.voiced(marks, 0) & (marks < stream.duration)],
            "rate": stream.rate,
            "length": stream.length,
            "hop": float(self.hop),
        }
        return _Analysis(
            small, (len(time), arrays.bin_count(stream.rate)), arrays.spectra(parameters, time, f0)
        )


def _as_they_are(_source: Source, chunks: Iterator[bytes]) -> Iterator[bytes]:
    return chunks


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
