"""Wideband enhancement, offline and live, beside the neural enhancers."""

import io
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import soxr
from scipy import signal

from scripts import packages
from scripts.bench.common import RATE, Signals, installed, save_all, show, with_noise
from scripts.bench.costs import ROUNDS, cost
from scripts.bench.denoisers import PEERS
from scripts.bench.scoring import System, each, live, ours, quality, readers, wideband_quality
from scripts.signals import Signal, at_snr, load, rms

RATIOS_DB = 2.5, 7.5, 12.5, 17.5
# These take no part in training or in choosing. The first nine are in an archive of ufoai-sound.
UNSEEN_AMBIENCE = {
    "mine pump": "ambience/minepump03",
    "wind turbine": "ambience/wind_turbine",
    "ventilation": "ambience/alien-ventilation",
    "generator": "ambience/alien-generator",
    "diesel tracks": "ugv/diesel-move",
    "fountain": "ambience/waterfontain",
    "sparks": "ambience/sparks",
    "desert town": "ambience/sand-city",
    "empty city": "ambience/city_abnd_ufoai_atm",
}
UNSEEN_FILES = {
    "stadium": ("etw-data", "crowd05.wav"),
    "helicopter": ("searchandrescue-data", "hh65/engine_inside.wav"),
    "jet engine": ("searchandrescue-data", "jet_engine_start.wav"),
}
STUDIO_VOICES = "asterisk-core-sounds-fr-g722", "asterisk-core-sounds-it-g722"  # a woman and a man
COPIES = 10


def _systems() -> dict[str, System]:
    def peer(enhance: Callable[[Signal], Signal]) -> System:
        return each(lambda samples, _: enhance(samples))

    peers = {name: peer(enhance) for name, enhance in ({"None": lambda x: x} | PEERS).items()}
    return peers | {"pat-synth": ours("--mode", "enhance"), "pat-synth --live": each(live)}


def _unseen_speakers(corpora: Path) -> dict[str, dict[str, Signal]]:
    """Eight sentences for each kind of recording."""
    studio = {
        f"{package}-{path.stem}": packages.sound(path, RATE)
        for package in STUDIO_VOICES
        for path in [
            each for each in packages.files(package, "vm-*.g722") if 24e3 < each.stat().st_size < 36e3
        ][:4]
    }
    sentences = [
        corpora / "fda" / f"{who}0{number}.flac" for who in ("rl", "sb") for number in (30, 35, 40, 45)
    ]
    books = [
        path
        for folder in sorted(each for each in (corpora / "phones").iterdir() if each.is_dir())
        for path in sorted(folder.glob("*.flac"))[:2]
    ]
    return {
        "Studio": studio,
        "Edinburgh": {path.stem: load(path, RATE) for path in sentences},
        "Audiobooks": {path.stem: load(path, RATE)[: 4 * RATE] for path in books},
    }


def _unseen_noises() -> dict[str, Signal]:
    with zipfile.ZipFile(packages.files("ufoai-sound", "*.pk3")[0]) as archive:
        found = {
            name: load(io.BytesIO(archive.read(f"sound/{member}.ogg")), RATE)
            for name, member in UNSEEN_AMBIENCE.items()
        }
    return found | {name: load(packages.files(*place)[0], RATE) for name, place in UNSEEN_FILES.items()}


def _mixed(speech: Signals, noises: Mapping[str, Signal]) -> tuple[Signals, Signals]:
    """Every sentence in every noise, with the ratios in turn. Returns the clean and the noisy signals."""
    clean, noisy = {}, {}
    for first, (stem, samples) in enumerate(speech.items()):
        for second, (kind, noise) in enumerate(noises.items()):
            name, rng = f"{stem} {kind}", np.random.default_rng(zlib.crc32(stem.encode()))
            clean[name] = samples * (0.04 / rms(samples))
            stretch = np.resize(np.roll(noise, rng.integers(len(noise))), len(samples))
            noisy[name] = clean[name] + at_snr(
                stretch, clean[name], RATIOS_DB[(first + second) % len(RATIOS_DB)]
            )
    return clean, noisy


def wideband(corpora: Path) -> None:
    rows = []
    for name, system in _systems().items():
        score, clarity = wideband_quality(corpora, system)
        rows.append([name, score, f"{clarity:.3f}"])
    show("Readers in the noises that chose the settings", ["Enhancer", "PESQ", "STOI"], rows)


def unseen(corpora: Path) -> None:
    noises = _unseen_noises()
    groups = {name: _mixed(speech, noises) for name, speech in _unseen_speakers(corpora).items()}
    scores = {
        name: np.array([quality(clean, system(noisy, RATE), RATE) for clean, noisy in groups.values()])
        for name, system in _systems().items()
    }
    gains = {name: (own - scores["None"])[:, 0].mean() for name, own in scores.items()}
    rows = [
        [name, *own[:, 0], own[:, 0].mean(), gains[name] / gains["DeepFilterNet3"], f"{own[:, 1].mean():.3f}"]
        for name, own in scores.items()
    ]
    show(
        "Unseen speakers in unseen noises",
        ["Enhancer", *groups, "PESQ", "Gain against DeepFilterNet3's", "STOI"],
        rows,
    )


def passing(corpora: Path) -> None:
    """What is not noise should come out as it went in, and noise above 9 kHz should not."""
    singing = {path.stem: load(path, RATE) for path in sorted((corpora / "singing").glob("*.flac"))[::4]}
    speech = {stem: x for group in _unseen_speakers(corpora).values() for stem, x in group.items()}
    laughs = {path.parent.name: load(path, RATE) for path in packages.files("hedgewars-data", "Laugh.ogg")}
    wide = {stem: soxr.resample(x, RATE, 48000) for stem, x in speech.items()}
    clatter = with_noise(wide, corpora, "coffee-shop", 5, 48000)

    def high(samples: Signal) -> Signal:
        return np.asarray(np.abs(signal.stft(samples, nperseg=960)[2][9000 // 50 :]))

    def change_db(before: Signals, after: Signals, band: Callable[[Signal], Signal] = np.asarray) -> float:
        return float(
            np.mean([20 * np.log10(rms(band(after[stem])) / rms(band(x))) for stem, x in before.items()])
        )

    rows = []
    for name, system in list(_systems().items())[-2:]:
        sung = system(singing, RATE)
        above = change_db(clatter, system(clatter, 48000), high)
        rows.append(
            [
                name,
                quality(speech, system(speech, RATE), RATE)[0],
                quality(singing, sung, RATE)[0],
                change_db(singing, sung),
                change_db(laughs, system(laughs, RATE)),
                above,
            ]
        )
    header = [
        "Enhancer",
        "Clean speech, PESQ",
        "Singing, PESQ",
        "Singing, level (dB)",
        "Laughter, level (dB)",
        "Clatter above 9 kHz (dB)",
    ]
    show("What passes", header, rows)


def speed(corpora: Path) -> None:
    noisy = with_noise(readers(corpora), corpora, "city", 5)
    seconds = sum(map(len, noisy.values())) / RATE
    with tempfile.TemporaryDirectory() as name:
        once = save_all(noisy, Path(name, "once"), RATE)
        copies = {f"{stem}-{copy}": x for stem, x in noisy.items() for copy in range(COPIES)}
        command = (
            installed("pat-synth"),
            save_all(copies, Path(name, "in"), RATE),
            "--mode",
            "enhance",
            "-j",
            "1",
        )
        peer = sys.executable, "-m", "scripts.bench.denoisers"
        times = {each: float(cost(*peer, each, once, name).output) for each in PEERS}
        runs = [cost(*command, "--force", "--out-dir", f"{name}/out").cpu for _ in range(ROUNDS)]
    times["pat-synth"] = float(np.median(runs)) / COPIES
    rows = [[each, 1000 * took / seconds, times["GTCRN"] / took] for each, took in times.items()]
    show("CPU on sentences at 16 kHz", ["Enhancer", "ms per second", "Speed against GTCRN"], rows)
