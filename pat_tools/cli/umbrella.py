import click

from pat_tools import __version__
from pat_tools.cli import align, cluster, enrol, evaluate, info, normalize, pitch, score, synth, train, voice

COMMANDS = {
    f"pat-{each.command.name}": each.command for each in (pitch, synth, cluster, train, evaluate, info)
}
COMMANDS |= {str(each.command.name): each.command for each in (align, voice, normalize, enrol, score)}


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
