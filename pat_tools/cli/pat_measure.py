from typing import Any

import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


@click.command("pat-measure", cls=Command)
@options.audio_inputs
@options.match
@options.destination
@options.hop
@click.option(
    "--summary", is_flag=True, help="A row for each file or segment: its labels, medians, jitter and shimmer."
)
@click.option(
    "--points", type=int, metavar="N", help="N evenly spaced rows for each file or segment, up to 1000."
)
@click.option(
    "--with-tier",
    "with_tiers",
    multiple=True,
    metavar="NAME",
    help="With --summary or --points, add a column for the labels of this tier. Words come without asking.",
)
@click.option(
    "--max-formant",
    type=float,
    metavar="HZ",
    help="A formant ceiling as in Praat, from 3000 to 10000.  [default: none is needed]",
)
@options.decoding
def command(inputs: Any, to: Any, **choices: Any) -> None:
    """Measure pitch, intensity, formants and voice quality.

    AUDIO is files, folders, or - for standard input. The result is CSV in seconds, Hz and dB, with NA for
    what cannot be measured. --plot draws the formants, or with --summary a vowel chart.

    \b
    Examples:
      pat-measure talk.wav > talk.measures.csv
      pat-measure corpus/ --segments corpus/ --tier phones --match '^[AEIOU]' --summary > vowels.csv
      pat-measure talk.wav --segments talk.TextGrid --tier words --points 10
      pat-measure corpus/ --summary > screening.csv
    """
    from pat_tools.api.pat_measure import Measurer

    rows = {name: choices.pop(name) for name in ("summary", "points", "match", "with_tiers")}
    Measurer(**choices).write(inputs, **rows, **to)
