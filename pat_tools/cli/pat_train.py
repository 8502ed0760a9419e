from typing import Any

import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


@click.command("pat-train", cls=Command)
@options.labelled_inputs
@click.option("--voiced-clusters", type=int, metavar="N", help="From 1 to 256.  [default: 20; paper: 15]")
@click.option("--unvoiced-clusters", type=int, metavar="N", help="From 0 to 256.  [default: 10; paper: 15]")
@click.option("--iterations", type=int, metavar="N", help="Of EM, from 1 to 1000.  [default: 5; paper: 3]")
@click.option("--init", type=options.FILE, help="Continue from this model, with its settings.")
@click.option("--from-scratch", is_flag=True, help="Take nothing from the built-in model.")
@click.option("--keep-tube", is_flag=True, help="Leave the tube, and so the pitch tracks, as they are.")
@click.option("--reference-pitch", is_flag=True, help="Learn from the .f0.csv beside each input.")
@click.option("--supervised", is_flag=True, help="Give each phone in the labels a cluster.")
@options.labels
@options.tier
@click.option(
    "--clean", type=click.Path(), help="Teach the enhancer from this folder: each input without its noise."
)
@click.option(
    "--live", is_flag=True, help="Teach the networks that --live uses, in place of the offline ones."
)
@options.training
def command(inputs: Any, to: dict[str, Any], settings: dict[str, Any], **choices: Any) -> None:
    """Train a PAT model on speech, with or without labels.

    AUDIO is files, folders, or - for standard input. The result is an HDF5 model for -m.

    \b
    Examples:
      pat-train corpus/ -o pat.h5
      pat-train aligned/ --supervised -o phones.h5
      pat-train labelled/ --reference-pitch --init pat.h5 -o tuned.h5
    """
    from pat_tools.api.pat_train import train

    settings = options.with_flags(settings, choices, "voiced_clusters", "unvoiced_clusters", "iterations")
    train(inputs, output=to.pop("output") or "-", settings=settings, **to, **choices)
