from typing import Any

import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


@click.command("gmm-diarize", cls=Command)
@options.inputs_without_speakers
@options.destination
@click.option("--count", type=int, metavar="N", help="How many speak, from 1 to 20.  [default: found]")
@click.option(
    "-m",
    "--model",
    "models",
    type=options.FILE,
    multiple=True,
    help="Name the speakers who match this model from gmm-train, or one in this folder. May be repeated.",
)
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["rttm", "textgrid", "csv"], case_sensitive=False),
    help="[default: rttm, unless -o ends in .TextGrid or .csv]",
)
def command(
    inputs: Any, to: dict[str, Any], count: int | None, models: tuple[str, ...], file_format: str | None
) -> None:
    """Find who speaks when.

    AUDIO is files, folders, or - for standard input. The result is RTTM, with a line for each turn. The other
    commands take it as --speakers.

    \b
    Examples:
      gmm-diarize interview.m4a > interview.rttm
      gmm-diarize interview.m4a -m speakers/ -o interview.TextGrid --plot interview.png
    """
    from pat_tools.api.gmm_diarize import Diarizer

    Diarizer(models, count=count).write(inputs, format=file_format, **to)
