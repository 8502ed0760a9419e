"""Options that several commands share."""

from collections.abc import Callable
from functools import reduce, wraps
from typing import Any

import click

from pat_tools.cli.common.command import ProgressBar

type Function = Callable[..., None]


def _channel(_context: click.Context, _option: click.Parameter, text: str | None) -> int | str | None:
    if text is None or text == "each":
        return text
    if not text.isdecimal() or int(text) < 1:
        raise click.BadParameter("give a number from 1, or 'each'")
    return int(text)


def _seconds(_context: click.Context, _option: click.Parameter, text: str) -> float:
    samples, slash, rate = text.partition("/")
    try:
        return float(samples) / float(rate if slash else 1)
    except ValueError, ZeroDivisionError:
        raise click.BadParameter(
            f"{text!r} is not a number such as 0.005, or a fraction such as 256/22050"
        ) from None


def _settings(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    import json

    changes = {}
    for pair in pairs:
        name, _, value = pair.partition("=")
        try:
            changes[name.strip().replace("-", "_")] = json.loads(value.lower())
        except ValueError:
            raise click.BadParameter(f"{pair!r} is not NAME=NUMBER, NAME=true or NAME=false") from None
    return changes


def _shard(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, int]:
    part, _, parts = (text or "1/1").partition("/")
    if not (part.isdecimal() and parts.isdecimal()):
        raise click.BadParameter("give K/N, with K from 1 to N")
    return int(part), int(parts)


def _no_shard(_context: click.Context, _option: click.Parameter, text: str | None) -> None:
    if text is not None:
        raise click.UsageError("--shard would train on a part of the data; use --scheduler")


FILE = click.Path(readable=False, allow_dash=True)

output = click.option(
    "-o", "--output", type=FILE, default=None, help="Write this file.  [default: standard output]"
)
out_dir = click.option(
    "--out-dir",
    type=click.Path(file_okay=False),
    help="Write separate files into this folder, skipping those that are up to date.",
)
force = click.option(
    "--force",
    is_flag=True,
    help="With --out-dir, redo every file, even one that was edited or is not this input's.",
)
prune = click.option(
    "--prune",
    is_flag=True,
    help="With --out-dir, remove our unedited outputs whose inputs are not in this run.",
)
jobs = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Processes to use.  [default: every core allowed]",
)
preset = click.option(
    "--preset", type=click.Choice(["default", "paper"]), help="'paper' is the published configuration."
)
settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_settings,
    help="Override one setting of the preset; pat-info lists them.",
)
seed = click.option(
    "--seed",
    type=click.IntRange(min=0),
    metavar="N",
    default=0,
    show_default=True,
    help="Seed for the random choices.",
)
plot = click.option(
    "--plot",
    type=click.Path(readable=False),
    metavar="FILE|DIR/",
    help="Also draw a picture: a .png, .pdf or .svg file, or a PNG for each input in a folder.",
)
plot_range = click.option(
    "--plot-range", type=(float, float), metavar="START END", help="Draw only these seconds."
)
labels = click.option(
    "--labels", type=FILE, help="A label file, a folder, an MLF or a CTM.  [default: beside each input]"
)
tier = click.option("--tier", metavar="NAME", help="The TextGrid tier that holds the phones, or its number.")
no_labels = click.option("--no-labels", is_flag=True, help="Use the audio alone, even where it has labels.")
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Use this Dask scheduler's workers, over a shared file system."
)
shard = click.option(
    "--shard", metavar="K/N", callback=_shard, help="Do only the Kth of N parts of the inputs, from 1."
)
hop = click.option(
    "--hop",
    callback=_seconds,
    metavar="SECONDS",
    default="0.01",
    show_default=True,
    help="Time between frames, from 0.0005 to 0.5, or a fraction such as 256/22050.",
)
match = click.option(
    "--match",
    metavar="REGEX",
    help="Use only the --segments in whose label this regular expression is found.",
)
splice = click.option(
    "--splice", is_flag=True, help="Change only the --segments, and write each recording whole."
)
note = click.option("--note", metavar="TEXT", help="Keep this in the model, such as credit for the data.")


def _together(*decorators: Callable[[Function], Function]) -> Callable[[Function], Function]:
    return lambda function: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), function)


def _inputs(*tier_flags: str, shows_speakers: bool = True) -> Callable[[Function], Function]:
    """The arguments and options that name audio. The command gets them as one `inputs`."""
    names = "lists", "allow_commands", "channel", "segments", "segment_tier", "speakers", "raw"
    declared = _together(
        click.argument("paths", nargs=-1, metavar="AUDIO...", type=FILE),
        click.option(
            "--list",
            "lists",
            multiple=True,
            type=click.Path(readable=False),
            help="Also read the paths in this file, or a Kaldi wav.scp.",
        ),
        click.option("--allow-commands", is_flag=True, help="Run the piped commands in a wav.scp."),
        click.option(
            "--raw",
            type=int,
            metavar="RATE",
            help="The audio is headerless 16-bit little-endian mono, as is any on standard output.",
        ),
        click.option(
            "--channel",
            metavar="N|each",
            callback=_channel,
            help="Use one channel (from 1), or each by itself.  [default: mix them]",
        ),
        click.option(
            "--segments",
            type=FILE,
            help="Use only these parts: Kaldi's file, or the intervals of a TextGrid or a folder of them.",
        ),
        click.option(
            *tier_flags, "segment_tier", metavar="NAME", help="The tier of those intervals, or its number."
        ),
        click.option(
            "--speakers",
            type=FILE,
            metavar="FILE|folders",
            hidden=not shows_speakers,
            help="Who speaks: a Kaldi utt2spk, turns in RTTM or a TextGrid, or each file's folder. "
            "folders:2 is the folder above that, and folders:top the first under AUDIO.",
        ),
    )

    def decorate(function: Function) -> Function:
        @declared
        @wraps(function)
        def command(paths: list[str], **options: Any) -> None:
            from pat_tools.corpus.inputs.recordings import Inputs

            function(Inputs(paths, **{name: options.pop(name) for name in names}), **options)

        return command

    return decorate


audio_inputs = _inputs("--segment-tier", "--tier")
labelled_inputs = _inputs("--segment-tier")  # Here --tier names the tier of phones.
# gmm-diarize reads --speakers only to say what to give in its place.
inputs_without_speakers = _inputs("--segment-tier", "--tier", shows_speakers=False)


def _gathered(**chosen: Callable[[Function], Function]) -> Callable[[Function], Function]:
    """Options that say where results go. The command gets them, and a progress bar, as one `to`."""

    def decorate(function: Function) -> Function:
        @_together(*chosen.values())
        @wraps(function)
        def command(*inputs: Any, **options: Any) -> None:
            to = {name: options.pop(name) for name in chosen}
            with ProgressBar() as bar:
                function(*inputs, to=to | {"progress": bar}, **options)

        return command

    return decorate


_running = {"force": force, "prune": prune, "jobs": jobs, "scheduler": scheduler}
_outputs = {"output": output, "out_dir": out_dir}
destination = _gathered(**_outputs, plot=plot, plot_range=plot_range, **_running, shard=shard)
chart_destination = _gathered(**_outputs, plot=plot, **_running, shard=shard)
plain_destination = _gathered(**_outputs, **_running, shard=shard)
_training = _together(
    note,
    click.option("--skip-bad", is_flag=True, help="Train on the rest if some recordings cannot be used."),
    click.option("--shard", hidden=True, expose_value=False, callback=_no_shard),
    preset,
    settings,
    seed,
)
training = _together(_gathered(output=output, jobs=jobs, scheduler=scheduler), _training)
training_many = _together(_gathered(**_outputs, **_running), _training)


def with_flags(settings: dict[str, Any], choices: dict[str, Any], *names: str) -> dict[str, Any]:
    """`--set`, and the settings that have flags of their own, which are taken out of `choices`."""
    return settings | {name: value for name in names if (value := choices.pop(name)) is not None}


# The options of `pat_tools.api.common.pat_command.PatCommand`.
decoding = _together(
    click.option("-m", "--model", type=FILE, help="A model from pat-train.  [default: the built-in one]"),
    click.option(
        "--fmin", type=float, metavar="HZ", help="Lowest pitch, within the model's range.  [default: 50]"
    ),
    click.option(
        "--fmax",
        type=float,
        metavar="HZ",
        help="Highest pitch, within the model's range.  [default: 1000]",
    ),
    click.option(
        "--noise",
        type=FILE,
        help="A recording of the background alone.  [default: estimated from each input]",
    ),
    click.option("--self-train", is_flag=True, help="First run EM on each input, as --preset paper does."),
    preset,
    settings,
)


def live_choices(choices: dict[str, Any], *allowed: str) -> dict[str, Any]:
    """The `allowed` ones. Any other that was given is refused."""
    from pat_tools.corpus.live import refuse

    others = {name: value for name, value in choices.items() if name not in (*allowed, "preset", "settings")}
    refuse(**others, **{"preset paper": choices["preset"] == "paper", "set": bool(choices["settings"])})
    return {name: choices[name] for name in allowed}
