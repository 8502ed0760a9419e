from typing import Any

import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


@click.command("pat-analyze", cls=Command)
@options.audio_inputs
@options.plain_destination
@options.hop
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["h5", "npz"], case_sensitive=False),
    help="HDF5, or NumPy's archive.  [default: h5, or by -o's ending]",
)
@options.decoding
def command(inputs: Any, to: Any, file_format: str | None, **choices: Any) -> None:
    """Write a vocoder's parameters: pitch, spectral envelope, aperiodicity and pitch marks.

    AUDIO is files, folders, or - for standard input. The arrays have pyworld's shapes and units, and
    pat-synth --params speaks them.

    \b
    Examples:
      pat-analyze talk.wav -o talk.params.h5
      pat-analyze corpus/ --hop 256/22050 --format npz --out-dir features/
      pat-analyze talk.wav | pat-synth --params - --tempo 0.8 > slow.wav
    """
    from pat_tools.api.pat_analyze import Analyzer

    Analyzer(**choices).write(inputs, format=file_format, **to)
