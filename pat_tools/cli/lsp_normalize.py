from typing import Any

import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


@click.command("lsp-normalize", cls=Command)
@options.labelled_inputs
@options.match
@options.splice
@options.destination
@click.option(
    "-m", "--model", type=options.FILE, required=True, metavar="VOICE", help="A voice from lsp-train."
)
@options.labels
@options.tier
@options.no_labels
@click.option("--keep-pitch", is_flag=True, help="Leave the pitch as it is.  [default: the voice's median]")
@click.option("--preset", type=click.Choice(["default", "paper"]), help="Refuse a voice of the other method.")
def command(inputs: Any, to: dict[str, Any], splice: bool, match: str | None, **choices: Any) -> None:
    """Put speech into another speaker's voice.

    AUDIO is files, folders, or - for standard input. The result is a mono WAV of the same length, at the
    voice's rate. Each speaker gets the voice's median pitch. Without --speakers, the speakers in each
    file are found.

    \b
    Examples:
      lsp-normalize talk.wav -m anna.h5 -o as-anna.wav
      lsp-normalize corpus/ -m anna.h5 --speakers folders --out-dir neutral/
      lsp-normalize interview.wav -m anna.h5 --segments interview.TextGrid --match guest --splice -o out.wav
    """
    from pat_tools.api.lsp_normalize import Normalizer

    Normalizer(**choices).write(inputs, splice=splice, match=match, **to)
