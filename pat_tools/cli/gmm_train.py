from typing import Any

import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


@click.command("gmm-train", cls=Command)
@options.audio_inputs
@click.option("--components", type=int, metavar="N", help="Gaussians, from 1 to 4096.  [default: 32]")
@click.option("--iterations", type=int, metavar="N", help="Of EM, from 1 to 1000.  [default: 10]")
@click.option("--init", type=options.FILE, metavar="UBM", help="Adapt this background model's means (MAP).")
@click.option("--cms", is_flag=True, default=None, help="Subtract each recording's mean cepstrum.")
@options.training_many
def command(inputs: Any, to: dict[str, Any], settings: dict[str, Any], **choices: Any) -> None:
    """Train a Gaussian mixture model of a speaker.

    AUDIO is files, folders, or - for standard input. The result is an HDF5 model for gmm-score. With
    --speakers and --out-dir, each speaker gets one.

    \b
    Examples:
      gmm-train anna/ -o speakers/anna.h5
      gmm-train corpus/ --speakers folders --out-dir speakers/
      gmm-train corpus/ --components 128 -o ubm.h5 && gmm-train ben.wav --init ubm.h5 -o ben.h5
    """
    from pat_tools.api.gmm_train import train_speaker, train_speakers

    choices["settings"] = options.with_flags(settings, choices, "components", "iterations", "cms")
    output, out_dir, force, prune = map(to.pop, ["output", "out_dir", "force", "prune"])
    if prune and out_dir is None:
        raise click.UsageError("--prune needs --out-dir")
    if out_dir is None and inputs.speakers is None:
        train_speaker(inputs, output=output or "-", **to, **choices)
    elif out_dir is None or output is not None:
        raise click.UsageError("a model for each speaker needs both --speakers and --out-dir, and no -o")
    else:
        train_speakers(inputs, out_dir, force=force, prune=prune, **to, **choices)
