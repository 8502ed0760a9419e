import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


@click.command("pat-eval", cls=Command)
@click.argument("estimates", nargs=-1, type=options.FILE)
@click.option(
    "--reference",
    type=options.FILE,
    required=True,
    help="The true pitch: a CSV file, or a folder of .f0.csv files.",
)
@options.output
@options.seed
def command(estimates: tuple[str, ...], reference: str, output: str | None, seed: int) -> None:
    """Score pitch tracks against reference tracks.

    ESTIMATES is CSV files with the columns time and f0, folders of them, or - for standard input. The
    result has a row for each recording and one named overall, with 95% bootstrap intervals for:

    \b
      UE   unvoiced frames called voiced (%)
      VE   voiced frames called unvoiced (%)
      GPE  frames voiced in both that are over 20% off (%)
      RMS  the error of the other frames voiced in both (Hz)
      FFE  all frames with a voicing or a gross error (%)

    \b
    Example:
      pat-pitch corpus/ | pat-eval - --reference corpus/
    """
    from pat_tools.api.pat_eval import evaluate

    evaluate(estimates, reference, output=output or "-", seed=seed)
