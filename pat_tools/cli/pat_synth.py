from typing import Any

import click

from pat_tools.cli.common import options
from pat_tools.cli.common.command import Command


@click.command("pat-synth", cls=Command)
@options.audio_inputs
@options.destination
@click.option(
    "--mode",
    type=click.Choice(["z", "mu", "enhance"]),
    help="Rebuild from each frame's own envelope (z) or its cluster's (mu), or remove noise.  [default: z]",
)
@click.option(
    "--phase",
    type=click.Choice(["original", "generated"]),
    help="The next three options imply 'generated'.  [default: original]",
)
@click.option(
    "--pitch-shift", type=float, metavar="SEMITONES", help="Move the pitch, by -36 to 36. Formants stay."
)
@click.option(
    "--pitch",
    type=options.FILE,
    help="Speak with the pitch in this PitchTier or CSV (time, f0), or in a folder of them.",
)
@click.option(
    "--params", type=options.FILE, help="Speak from this CSV of pat-cluster's, with no AUDIO, at 16 kHz."
)
@click.option("--live", is_flag=True, help="With --mode enhance, clean a pipe as it comes, within 40 ms.")
@options.decoding
def command(inputs: Any, to: Any, params: str | None, live: bool, **choices: Any) -> None:
    """Rebuild speech from the model, change its pitch, or clean it.

    AUDIO is files, folders, or - for standard input. The result is a mono WAV of the same rate and length.

    \b
    Examples:
      pat-synth noisy.wav --mode enhance -o clean.wav
      pat-synth corpus/ --mode enhance --pitch-shift 4 --out-dir higher/
      pat-synth talk.wav --pitch edited.f0.csv -o edited.wav
      pat-cluster talk.wav | pat-synth --params - > coded.wav
      arecord -f S16_LE -r 48000 | pat-synth - --mode enhance --live | aplay
    """
    if live:
        from pat_tools.api import pat_synth_live

        if choices.pop("mode") != "enhance":
            raise click.UsageError("--live needs --mode enhance")
        choices["phase generated"], choices["params"] = choices.pop("phase") == "generated", params
        return pat_synth_live.write(inputs, to, **options.live_choices(choices, "model", "noise"))
    from pat_tools.api.pat_synth import Synthesizer

    if params is not None and (inputs.paths or inputs.files or inputs.channel or inputs.raw):
        raise click.UsageError("--params takes the place of audio; give one or the other")
    if params is None:
        Synthesizer(**choices).write(inputs, **to)
    else:
        Synthesizer(**choices).write_spoken(params, **to)
