from typing import Any

import click

from pat_tools.cli import options
from pat_tools.cli.running import Command, ProgressBar


@click.command("pitch", cls=Command)
@options.audio_inputs
@options.output
@options.out_dir
@options.force
@click.option("-m", "--model", type=options.FILE, help="A model from pat-train.  [default: the built-in one]")
@click.option(
    "--fmin", type=float, metavar="HZ", help="Lowest pitch, within the model's range.  [default: 50]"
)
@click.option(
    "--fmax", type=float, metavar="HZ", help="Highest pitch; the built-in model reaches 1000.  [default: 600]"
)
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
    "--noise",
    type=options.FILE,
    help="A recording of the background alone.  [default: estimated from each input]",
)
@click.option(
    "--voicing",
    type=options.FILE,
    help="Take voicing from this CSV (time, and voiced or f0), or from a folder of them.",
)
@click.option(
    "--self-train", is_flag=True, help="Run EM on each input before tracking it, as --preset paper does."
)
@options.preset
@options.settings
@options.jobs
def command(
    inputs: Any,
    output: str | None,
    out_dir: str | None,
    force: bool,
    unvoiced: str,
    jobs: int | None,
    **choices: Any,
) -> None:
    """Track the pitch of speech.

    AUDIO is files, folders, or - for standard input. The result is CSV with the columns file, time (s),
    f0 (Hz), voicing (a probability) and energy_db (dBFS).

    \b
    Examples:
      pat-pitch talk.wav > talk.f0.csv
      pat-pitch corpus/ --out-dir pitch/
      sox call.flac -t wav - | pat-pitch - --unvoiced NA
    """
    from pat_tools.api.pitch import Tracker

    tracker = Tracker(**choices)
    with ProgressBar() as bar:
        tracker.write(
            inputs, output=output, out_dir=out_dir, force=force, unvoiced=unvoiced, jobs=jobs, progress=bar
        )
