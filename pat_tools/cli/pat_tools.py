import click

from pat_tools import __version__
from pat_tools.cli import (
    gmm_diarize,
    gmm_score,
    gmm_train,
    lsp_align,
    lsp_normalize,
    lsp_train,
    pat_analyze,
    pat_cluster,
    pat_eval,
    pat_info,
    pat_measure,
    pat_pitch,
    pat_synth,
    pat_train,
)

MODULES = (
    pat_pitch,
    pat_measure,
    pat_analyze,
    pat_synth,
    pat_cluster,
    pat_train,
    pat_eval,
    pat_info,
    lsp_align,
    lsp_train,
    lsp_normalize,
    gmm_train,
    gmm_score,
    gmm_diarize,
)
COMMANDS = {str(each.command.name): each.command for each in MODULES}


class Umbrella(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, cmd_name) or super().get_command(ctx, f"pat-{cmd_name}")


@click.group(cls=Umbrella, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="pat-tools %(version)s")
def command() -> None:
    """Speech tools built on the Probabilistic Acoustic Tube.

    Each command is also an executable of its own. Here its pat- may be left out.

    \b
    Example:
      pat-tools pitch talk.wav
    """
