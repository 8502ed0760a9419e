"""`lsp-align`."""

import os
from functools import partial
from typing import Unpack

from pat_tools.alignment import decoder, lexicon, words
from pat_tools.alignment.fitting import fit
from pat_tools.arguments import public
from pat_tools.corpus import batch
from pat_tools.corpus.inputs.recordings import AnyInputs, AudioInput, Inputs, opened_alone
from pat_tools.corpus.outputs.destination import Destination, FileOptions
from pat_tools.corpus.outputs.output_format import OutputFormat
from pat_tools.corpus.sidecars.transcripts import Transcripts
from pat_tools.corpus.source import Name, Source
from pat_tools.corpus.tasks import BatchJob, Outcome
from pat_tools.dsp.signal.stream import Stream
from pat_tools.dsp.tracks.segments import Alignment
from pat_tools.errors import UsageError, naming
from pat_tools.formats.labels import textgrid, transcripts

NAMED_DOUBTS = 5


def _as_textgrid(_source: Source, alignment: Alignment) -> list[bytes]:
    return [textgrid.encode({"words": alignment.words, "phones": alignment.phones}, alignment.duration)]


def _notices(alignment: Alignment) -> list[str]:
    times = ", ".join(f"{time:.1f}" for time in alignment.doubts[:NAMED_DOUBTS])
    more = " and later" if len(alignment.doubts) > NAMED_DOUBTS else ""
    return [f"the transcript fits poorly near {times} s{more}; check the words there"] if times else []


OUTPUT_FORMAT = OutputFormat(".TextGrid", _as_textgrid)


class Aligner:
    """Times the words and phones of English speech. `dictionary` is a file in CMUdict's layout."""

    @public()
    def __init__(self, *, dictionary: Name | None = None) -> None:
        decoder.check()
        self._files = [] if dictionary is None else [os.fspath(dictionary)]
        self._own: dict[str, list[str]] = {}
        for file in self._files:
            with naming(file):
                for word, phones in transcripts.dictionary(file):
                    self._own.setdefault(words.spelling(word).rstrip("."), []).append(phones)

    @public()
    def __call__(self, audio: AudioInput, rate: float | None = None, *, text: str | None = None) -> Alignment:
        """Align a file, or an array of shape (samples,) or (samples, channels) at `rate`.

        `text` is the words that were said. A file's are by default in the transcript beside it.
        """
        with opened_alone(audio, rate) as (source, stream):
            if text is None:
                if source.samples:
                    raise UsageError("an array needs its text")
                text = Transcripts().find(source, alone=True)
            return self._fit(stream, text)

    @public(Destination)
    def write(
        self, inputs: AnyInputs, *, transcripts: Name | None = None, **destination: Unpack[FileOptions]
    ) -> None:
        """Write TextGrids to a `Destination`. `transcripts` is a file or a folder, as for --text."""
        inputs, to = Inputs.of(inputs), Destination(**destination)
        texts = Transcripts(transcripts)
        analyse = partial(self._from_source, texts, inputs.is_one_file)
        batch.write(BatchJob(analyse, OUTPUT_FORMAT, self._files, texts.files_for), inputs, to)

    def _from_source(
        self, texts: Transcripts, alone: bool, source: Source, _draw: bool
    ) -> Outcome[Alignment]:
        with source.open() as stream:
            found = self._fit(stream, texts.find(source, alone=alone))
        return Outcome(found, None, _notices(found))

    def _fit(self, stream: Stream, text: str) -> Alignment:
        found, start = fit(stream, words.split(text, lexicon.bundled(), self._own), self._own), stream.start
        return Alignment(
            found.words.later(start),
            found.phones.later(start),
            stream.total,
            [start + each for each in found.doubts],
        )


@public()
def align(
    audio: AudioInput, rate: float | None = None, *, text: str | None = None, dictionary: Name | None = None
) -> Alignment:
    """The words and phones of one file or array. See `Aligner`."""
    return Aligner(dictionary=dictionary)(audio, rate, text=text)
