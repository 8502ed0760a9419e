import json

import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


@click.command("pat-info", cls=Command)
@click.argument("model", required=False, type=options.FILE)
@click.option("-m", "--model", "flagged", type=options.FILE, help="The same as MODEL.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON.")
@click.option(
    "--plot", type=click.Path(dir_okay=False), help="Draw the model's envelopes, as .png, .pdf or .svg."
)
def command(model: str | None, flagged: str | None, as_json: bool, plot: str | None) -> None:
    """Show a model's kind, settings and training summary.

    MODEL is a file, or - for standard input. Without it, the built-in model is shown.

    \b
    Example:
      pat-info pat.h5
    """
    from pat_tools.api.pat_info import model_info

    if model and flagged:
        raise click.UsageError("name one model")
    facts = model_info(model or flagged, plot=plot)
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    for name, value in facts.items():
        if isinstance(value, dict):
            click.echo("\n  ".join([f"{name}:", *(f"{key}: {_shown(each)}" for key, each in value.items())]))
        else:
            click.echo(f"{name}: {_shown(value)}")


def _shown(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)
