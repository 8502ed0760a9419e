"""Run one SUITE of benchmarks: all of it, or the PARTS named. They need the `bench` extra."""

from importlib import import_module
from pathlib import Path

import click

# Each is imported only when it runs, because a child's peak memory counts its parent's.
SUITES = {
    "pitch": {
        "training": "speed.training",
        "accuracy": "accuracy.accuracy",
        "voices": "accuracy.voices",
        "speed": "speed.speed",
        "paper": "accuracy.paper",
        "given-voicing": "accuracy.given_voicing",
    },
    "synth": {
        part: f"synthesis.{part}" for part in ("resynthesis", "shift", "enhancement", "speed", "paper")
    },
    "enhance": {part: f"enhancement.{part}" for part in ("wideband", "unseen", "passing", "speed")},
    "measure": {part: f"measures.{part}" for part in ("formants", "known", "agreement", "creak", "speed")},
    "analyze": {part: f"parameters.{part.replace('-', '_')}" for part in ("round-trip", "editing", "speed")},
    "live": {part: f"live.{part}" for part in ("accuracy", "delay", "speed", "memory")},
    "cluster": {part: f"clustering.{part}" for part in ("discovery", "vowels", "naming", "speed", "paper")},
    "wide": {"everything": "wide.everything"},
    "scale": {part: f"scale.{part}" for part in ("recordings", "alignment", "training", "cores", "reruns")},
    "voice": {
        **{
            part: f"voices.{part}"
            for part in ("men", "across", "fidelity", "pitch", "paper", "identification")
        },
        **{part: f"voice_uses.{part}" for part in ("words", "phones", "sources")},
        "marks": "closures.marks",
        "alignment": "alignment.agreement",
        "speed": "voice_speed.normalization",
    },
    "speakers": {
        "verification": "verification.accuracy",
        "enrolment": "verification.enrolment",
        "turns": "diarization.accuracy",
        "speed": "voice_speed.speakers",
        "turns-speed": "diarization.speed",
    },
}


@click.command(help=__doc__)
@click.argument("suite", type=click.Choice(list(SUITES)))
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1)
def main(suite: str, corpora: Path, parts: tuple[str, ...]) -> None:
    if set(parts) - set(SUITES[suite]):
        raise click.UsageError(f"the parts are {', '.join(SUITES[suite])}")
    for part in parts or SUITES[suite]:
        module, _, function = SUITES[suite][part].partition(".")
        getattr(import_module(f"scripts.bench.{module}"), function)(corpora)


if __name__ == "__main__":
    main()
