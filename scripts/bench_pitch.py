"""Run the pitch benchmarks: all of them, or the PARTS named. They need the `bench` extra."""

from pathlib import Path

import click

from scripts.bench import accuracy, speed

PARTS = {
    "training": speed.training,  # first, because a child's peak memory counts its parent's
    "accuracy": accuracy.accuracy,
    "held-out": accuracy.held_out,
    "voices": accuracy.voices,
    "speed": speed.speed,
    "paper": accuracy.paper,
    "given-voicing": accuracy.given_voicing,
}


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(corpora: Path, parts: tuple[str, ...]) -> None:
    for part in parts or PARTS:
        PARTS[part](corpora)


if __name__ == "__main__":
    main()
