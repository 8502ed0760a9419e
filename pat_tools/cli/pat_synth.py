import os
import re
from collections.abc import Sequence
from typing import Any

import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


def _refuse_stray_values(paths: Sequence[str], choices: dict[str, Any]) -> None:
    """In `--tempo 0.8 1 1.2`, the later values would be taken for recordings."""
    edits = [name for name in ("pitch_shift", "pitch_range", "tempo", "formant_shift") if choices[name]]
    for path in paths if edits else ():
        if re.fullmatch(r"\+?\d*\.?\d+", path) and not os.path.exists(path):
            flag = f"--{edits[0].replace('_', '-')}" if len(edits) == 1 else "the option"
            raise click.UsageError(f"{path} is not a file; for a continuum, repeat {flag} before each value")


@click.command("pat-synth", cls=Command)
@options.audio_inputs
@options.match
@options.splice
@options.destination
@click.option(
    "--mode",
    type=click.Choice(["z", "mu", "enhance"]),
    help="Rebuild from each frame's own envelope (z) or its cluster's (mu), or remove noise.  [default: z]",
)
@click.option(
    "--phase",
    type=click.Choice(["original", "generated"]),
    help="'generated' speaks through the vocoder alone.  [default: from the recording]",
)
@click.option(
    "--pitch-shift",
    type=float,
    multiple=True,
    metavar="SEMITONES",
    help="Move the pitch, by -36 to 36. Formants stay.",
)
@click.option(
    "--pitch-range",
    type=float,
    multiple=True,
    metavar="FACTOR",
    help="Scale the intonation about the median pitch, from 0 (flat) to 4.",
)
@click.option(
    "--pitch",
    type=options.FILE,
    multiple=True,
    help="Speak with the pitch in this PitchTier or CSV (time, f0), or in a folder of them.",
)
@click.option(
    "--tempo", type=float, multiple=True, metavar="FACTOR", help="From 0.1 to 10, where 2 is twice as fast."
)
@click.option(
    "--duration",
    type=options.FILE,
    multiple=True,
    metavar="TIER",
    help="Stretch time by this DurationTier, or by a folder of them.",
)
@click.option(
    "--formant-shift",
    type=float,
    multiple=True,
    metavar="FACTOR",
    help="Scale the formants, from 0.5 to 2. Pitch stays.",
)
@click.option(
    "--params",
    type=options.FILE,
    multiple=True,
    help="With no AUDIO, speak from pat-analyze's file or folder, pyworld's arrays, or pat-cluster's CSV.",
)
@click.option("--live", is_flag=True, help="With --mode enhance, clean a pipe as it comes, within 40 ms.")
@options.decoding
def command(
    inputs: Any, to: Any, params: tuple[str, ...], live: bool, splice: bool, match: str | None, **choices: Any
) -> None:
    """Rebuild speech from the model, edit it, or clean it.

    AUDIO is files, folders, or - for standard input. The result is a mono WAV at the same rate. An edit
    that is repeated with other values makes a continuum in --out-dir.

    \b
    Examples:
      pat-synth noisy.wav --mode enhance -o clean.wav
      pat-synth corpus/ --mode enhance --pitch-shift 4 --out-dir higher/
      pat-synth talk.wav --pitch edited.f0.csv -o edited.wav
      pat-synth word.wav --pitch-shift -2 --pitch-shift 0 --pitch-shift 2 --out-dir stimuli/
      pat-synth talk.wav --segments talk.TextGrid --tier phones --match ^AA --tempo 0.5 --splice -o long.wav
      pat-cluster talk.wav | pat-synth --params - > coded.wav
      arecord -f S16_LE -r 48000 | pat-synth - --mode enhance --live | aplay
    """
    choices = {name: None if value == () else value for name, value in choices.items()}
    _refuse_stray_values(inputs.paths, choices)
    if live:
        from pat_tools.api import pat_synth_live

        if choices.pop("mode") != "enhance":
            raise click.UsageError("--live needs --mode enhance")
        choices["phase generated"], choices["params"] = choices.pop("phase") == "generated", params or None
        choices |= {"splice": splice, "match": match}
        return pat_synth_live.write(inputs, to, **options.live_choices(choices, "model", "noise"))
    from pat_tools.api.pat_synth import Synthesizer

    if params and (inputs.paths or inputs.lists):
        raise click.UsageError("--params takes the place of audio; give one or the other")
    if params and (inputs.files or inputs.channel or inputs.raw or splice or match):
        raise click.UsageError(
            "--segments, --match, --splice, --speakers, --channel and --raw need audio, not --params"
        )
    if not params:
        Synthesizer(**choices).write(inputs, splice=splice, match=match, **to)
    else:
        Synthesizer(**choices).write_spoken(params, **to)
