from typing import Any

import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


@click.command("lsp-train", cls=Command)
@options.labelled_inputs
@options.labels
@options.tier
@options.no_labels
@click.option("--iterations", type=int, metavar="N", help="Of Baum-Welch, from 1 to 100.  [default: 6]")
@options.training
def command(inputs: Any, to: dict[str, Any], settings: dict[str, Any], **choices: Any) -> None:
    """Train a voice on one speaker's speech, with or without phone labels.

    AUDIO is files, folders, or - for standard input. Half a minute will do, and a few minutes are better. The
    result is an HDF5 model for lsp-normalize.

    \b
    Examples:
      lsp-train anna/ -o anna.h5
      lsp-align anna/ --out-dir labels/ && lsp-train anna/ --labels labels/ -o anna.h5
    """
    from pat_tools.api.lsp_train import train_voice

    settings = options.with_flags(settings, choices, "iterations")
    train_voice(inputs, output=to.pop("output") or "-", settings=settings, **to, **choices)
