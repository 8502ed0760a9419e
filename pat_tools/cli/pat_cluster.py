from typing import Any

import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


@click.command("pat-cluster", cls=Command)
@options.audio_inputs
@options.destination
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["csv", "textgrid"], case_sensitive=False),
    help="A row for each frame, or segments for Praat.  [default: csv, unless -o ends in .TextGrid]",
)
@options.decoding
def command(inputs: Any, to: dict[str, Any], file_format: str | None, **choices: Any) -> None:
    """Cut speech into phone-like clusters.

    AUDIO is files, folders, or - for standard input. The result is CSV with the columns file, time (s),
    cluster, f0 (Hz), gain_db (dBFS), label (the phone, from a model trained with --supervised) and model
    (a fingerprint). pat-synth --params speaks from it.

    \b
    Examples:
      pat-cluster talk.wav > talk.clusters.csv
      pat-train corpus/ -o pat.h5
      pat-cluster corpus/ -m pat.h5 --format textgrid --out-dir clusters/
    """
    from pat_tools.api.pat_cluster import Clusterer

    Clusterer(**choices).write(inputs, format=file_format, **to)
