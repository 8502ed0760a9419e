from typing import Any

import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


@click.command("gmm-score", cls=Command)
@options.audio_inputs
@options.chart_destination
@click.option(
    "-m",
    "--model",
    "models",
    type=options.FILE,
    multiple=True,
    help="A model from gmm-train, or a folder of them. May be repeated.",
)
@click.option(
    "--against", type=options.FILE, metavar="MODEL", help="Give each score's ratio to this model's."
)
@click.option("--against-own", is_flag=True, help="Give it to the model named as each file's speaker.")
@click.option(
    "--cohort/--no-cohort",
    default=True,
    help="Whether a score weighs the other models as well as a stranger.  [default: it does]",
)
@click.option(
    "--trials",
    type=options.FILE,
    help="Score only these pairs: Kaldi's lines of ENROLMENT TEST target|nontarget, or VoxCeleb's of "
    "1|0 ENROLMENT TEST. An enrolment is a model or a recording, and the recordings must be in AUDIO.",
)
@click.option(
    "--summary",
    is_flag=True,
    help="A row for each speaker and model: means, and the shares that rank it first and that match it. "
    "With --trials: EER (%), minDCF and Cllr.",
)
def command(
    inputs: Any,
    to: dict[str, Any],
    models: tuple[str, ...],
    against: str | None,
    trials: str | None,
    **choices: Any,
) -> None:
    """Score speech by speaker models.

    AUDIO is files, folders, or - for standard input. The result is CSV with a row for each input and model:
    file, model, frames (of speech), log_likelihood and llr (nats per frame), rank (1 is the best), score (the
    log odds that it is this speaker) and match (1 or 0). llr needs --against or --against-own. With --trials,
    --plot draws the DET curve.

    \b
    Examples:
      gmm-score talk.wav -m speakers/
      gmm-score neutral/ -m speakers/ --against-own --speakers folders --summary
      gmm-score --list wav.scp -m speakers/ --trials trials --summary --plot det.png
      gmm-score voxceleb/wav/ --trials veri_test.txt --summary
    """
    if trials is None:
        from pat_tools.api.gmm_score import Scorer

        if to.pop("plot") is not None:
            raise click.UsageError("--plot draws the DET curve of --trials")
        return Scorer(models, against=against, cohort=choices.pop("cohort")).write(inputs, **choices, **to)
    from pat_tools.api.gmm_trials import score_trials

    if not inputs.paths and not inputs.lists:
        raise click.UsageError("also name the folder that holds the trials' recordings, or give --list")
    others = {name: to.pop(name) for name in ("out_dir", "force", "prune")}
    others |= {
        "shard": to.pop("shard") != (1, 1),
        "against": against,
        "against_own": choices.pop("against_own"),
    }
    if unused := next((name for name, value in others.items() if value), None):
        raise click.UsageError(f"--{unused.replace('_', '-')} has no effect on --trials")
    score_trials(trials, inputs, models, output=to.pop("output") or "-", **choices, **to)
