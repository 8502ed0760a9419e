from typing import Any

import click

from pat_tools.cli import options
from pat_tools.cli.running import Command


@click.command("pitch", cls=Command)
@options.audio_inputs
@options.destination
@click.option(
    "--hop",
    type=float,
    metavar="SECONDS",
    default=0.01,
    show_default=True,
    help="Time between frames, from 0.0005 to 10.",
)
@click.option(
    "--unvoiced",
    metavar="TEXT",
    default="0",
    show_default=True,
    help="The f0 of unvoiced frames, such as NA.",
)
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["csv"]),
    default="csv",
    expose_value=False,
    help="The output's format.",
)
@click.option(
    "--voicing",
    type=options.FILE,
    help="Take voicing from this CSV (time, and voiced or f0), or from a folder of them.",
)
@options.decoding
def command(inputs: Any, to: dict[str, Any], unvoiced: str, **choices: Any) -> None:
    """Track the pitch of speech.

    AUDIO is files, folders, or - for standard input. The result is CSV with the columns file, time (s),
    f0 (Hz), voicing (a probability) and energy_db (dBFS).

    \b
    Examples:
      pat-pitch talk.wav > talk.f0.csv
      pat-pitch corpus/ --out-dir pitch/
      sox call.flac -t wav - | pat-pitch - --unvoiced NA --plot call.png
    """
    from pat_tools.api.pitch import Tracker

    Tracker(**choices).write(inputs, unvoiced=unvoiced, **to)
