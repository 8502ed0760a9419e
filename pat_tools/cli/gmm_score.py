from typing import Any

import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


@click.command("gmm-score", cls=Command)
@options.audio_inputs
@options.plain_destination
@click.option(
    "-m",
    "--model",
    "models",
    type=options.FILE,
    multiple=True,
    required=True,
    help="A model from gmm-train, or a folder of them. May be repeated.",
)
@click.option(
    "--against", type=options.FILE, metavar="MODEL", help="Give each score's ratio to this model's."
)
@click.option("--against-own", is_flag=True, help="Give it to the model named as each file's speaker.")
@click.option(
    "--summary",
    is_flag=True,
    help="A row for each speaker and model: means, and the share that ranks it first.",
)
def command(
    inputs: Any, to: dict[str, Any], models: tuple[str, ...], against: str | None, **choices: Any
) -> None:
    """Score speech by speaker models.

    AUDIO is files, folders, or - for standard input. The result is CSV with a row for each input and model:
    file, model, frames (of speech), log_likelihood and llr (nats per frame), and rank (1 is the best).
    llr needs --against or --against-own. Normalization worked where the voice has rank 1.

    \b
    Examples:
      gmm-score talk.wav -m speakers/
      gmm-score neutral/ -m speakers/ --against-own --speakers folders --summary
    """
    from pat_tools.api.gmm_score import Scorer

    Scorer(models, against=against).write(inputs, **choices, **to)
