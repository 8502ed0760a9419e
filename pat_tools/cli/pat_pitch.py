from typing import Any

import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


@click.command("pat-pitch", cls=Command)
@options.audio_inputs
@options.destination
@options.hop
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
    type=click.Choice(["csv", "pitchtier", "ark"], case_sensitive=False),
    help="CSV, Praat's PitchTier, or a Kaldi archive with its .scp.  [default: csv, or by -o's ending]",
)
@click.option(
    "--summary", is_flag=True, help="A row for each file or segment: median, quartiles and voiced share."
)
@click.option(
    "--voicing",
    type=options.FILE,
    help="Take voicing from this CSV (time, and voiced or f0), or from a folder of them.",
)
@click.option("--live", is_flag=True, help="Read a pipe as it comes, and write each row within 40 ms.")
@options.decoding
def command(
    inputs: Any, to: Any, file_format: str | None, summary: bool, unvoiced: str, live: bool, **choices: Any
) -> None:
    """Track the pitch of speech.

    AUDIO is files, folders, or - for standard input. The result is CSV with the columns file, time (s),
    f0 (Hz), voicing (a probability) and energy_db (dBFS).

    \b
    Examples:
      pat-pitch talk.wav > talk.f0.csv
      pat-pitch corpus/ --out-dir pitch/
      pat-pitch talk.wav --segments talk.TextGrid --tier words --summary
      sox call.flac -t wav - | pat-pitch - --unvoiced NA --plot call.png
      arecord -t raw -f S16_LE -r 16000 | pat-pitch - --raw 16000 --live
    """
    if live:
        from pat_tools.api import pat_pitch_live

        choices |= {"summary": summary, f"format {file_format}": file_format not in (None, "csv")}
        choices = options.live_choices(choices, "model", "hop", "fmin", "fmax", "noise")
        return pat_pitch_live.write(inputs, to, unvoiced=unvoiced, **choices)
    from pat_tools.api.pat_pitch import Tracker

    Tracker(**choices).write(inputs, format=file_format, summary=summary, unvoiced=unvoiced, **to)
