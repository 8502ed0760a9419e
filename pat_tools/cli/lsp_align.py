from typing import Any

import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


@click.command("lsp-align", cls=Command)
@options.audio_inputs
@options.plain_destination
@click.option(
    "--text",
    type=options.FILE,
    metavar="FILE|DIR",
    help="A transcript, a folder of them, or a file of 'key words...' lines.  [default: beside each input]",
)
@click.option(
    "--dictionary", type=options.FILE, metavar="FILE", help="Your own pronunciations, in CMUdict's layout."
)
def command(inputs: Any, to: dict[str, Any], text: str | None, dictionary: str | None) -> None:
    """Time the words and phones of English speech, from its transcript.

    AUDIO is files, folders, or - for standard input. Each needs its words in a .txt or .lab file of the same
    name, or in --text. The result is a TextGrid with the tiers words and phones (ARPAbet).

    \b
    Examples:
      lsp-align talk.wav > talk.TextGrid
      lsp-align corpus/ --out-dir corpus/
      lsp-align --list data/wav.scp --text data/text --out-dir labels/
    """
    from pat_tools.api.lsp_align import Aligner

    Aligner(dictionary=dictionary).write(inputs, transcripts=text, **to)
