"""Make the synthetic example speech with Piper voices. It needs the `examples` extra."""

from pathlib import Path

import click
import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice

RATE = 16000


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    for transcript in folder.glob("synthetic-*.txt"):
        name, text = transcript.stem.removeprefix("synthetic-"), transcript.read_text().strip()
        stem = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
        model, config = (hf_hub_download("rhasspy/piper-voices", file) for file in (stem, f"{stem}.json"))
        voice = PiperVoice.load(model, config)
        rate = voice.config.sample_rate
        speech = np.concatenate(
            [np.pad(chunk.audio_float_array, rate // 5) for chunk in voice.synthesize(text)]
        )
        with soundfile.SoundFile(folder / f"synthetic-{name}.flac", "w", RATE, 1) as file:
            file.comment = f"Synthetic speech: Piper voice en_US-{name}-medium"
            file.write(0.7 * soxr.resample(speech, rate, RATE))


if __name__ == "__main__":
    main()
