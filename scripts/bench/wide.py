"""Every command and mode, through each interface, on small and large inputs in three formats."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from scripts.bench.common import RATE, installed, run, show
from scripts.bench.costs import ROUNDS, cost
from scripts.signals import Signal, load

FORMATS = {8000: ".wav", 44100: ".mp3", 48000: ".wav"}  # the ending that goes with each rate
PEER_SECONDS = 20
UNPROFILED = "women", "phones"  # keep it so: profile on other speech


@dataclass(frozen=True)
class Mode:
    line: str
    name: str  # of its class or function in Python
    options: dict[str, Any]
    peer: str = ""
    minutes: float = 6  # of the corpus, and of the long file

    @property
    def trains(self) -> bool:
        return self.name.startswith("train")


MODES = (
    Mode("pat-pitch", "Tracker", {}, "RAPT"),
    Mode("pat-pitch --preset paper", "Tracker", {"preset": "paper"}, minutes=0.2),
    Mode("pat-cluster", "Clusterer", {}, "hmmlearn and RAPT"),
    Mode("pat-measure", "Measurer", {}, "Praat, measures"),
    Mode("pat-analyze", "Analyzer", {}, "pyworld"),
    Mode("pat-synth", "Synthesizer", {}, "LPC comb"),
    Mode("pat-synth --mode mu", "Synthesizer", {"mode": "mu"}),
    Mode("pat-synth --mode enhance", "Synthesizer", {"mode": "enhance"}, "noisereduce"),
    Mode("pat-synth --pitch-shift 4", "Synthesizer", {"pitch_shift": 4}, "WORLD, DIO"),
    Mode("pat-train", "train", {}, minutes=3),
    Mode("lsp-align", "Aligner", {}, minutes=1),
    Mode("lsp-train", "train_voice", {}),
    Mode("lsp-train --preset paper", "train_voice", {"preset": "paper"}),
    Mode("lsp-normalize -m ../default.h5", "Normalizer", {"model": "../default.h5"}, "Praat"),
    Mode("lsp-normalize -m ../paper.h5", "Normalizer", {"model": "../paper.h5"}, "Praat"),
    Mode("gmm-train", "train_speaker", {}, "scikit-learn, training"),
    Mode("gmm-score -m ../speakers", "Scorer", {"speaker_models": "../speakers"}, "scikit-learn, scoring"),
    Mode("gmm-diarize", "Diarizer", {}, "Resemblyzer"),
)


def _sizes(rate: int) -> tuple[str, str, str]:
    return f"sentence{FORMATS[rate]}", "corpus", f"long{FORMATS[rate]}"


def _lay_out(corpora: Path, folder: Path, rate: int, minutes: float) -> list[float]:
    """Write the `_sizes` with their transcripts, and return their seconds."""
    (folder / "corpus").mkdir(parents=True)
    paths, words = [path for name in UNPROFILED for path in sorted(corpora.glob(f"{name}/*/*.flac"))], []
    one = next(path for path in paths if 4 < soundfile.info(path).duration < 6)
    soundfile.write(folder / _sizes(rate)[0], sentence := load(one, rate), rate)
    shutil.copy(one.with_suffix(".txt"), folder / "sentence.txt")
    with soundfile.SoundFile(folder / _sizes(rate)[2], "w", rate, 1) as long:
        for path in paths:
            own = folder / "corpus" / f"{path.stem}{FORMATS[rate]}"
            soundfile.write(own, samples := load(path, rate), rate)
            long.write(samples)
            words.append(Path(shutil.copy(path.with_suffix(".txt"), own.parent)).read_text())
            if long.frames > 60 * minutes * rate and len(words) > 1:
                break
        seconds = long.frames / rate
    (folder / "long.txt").write_text("".join(words))
    return [len(sentence) / rate, seconds, seconds]


def _commands(mode: Mode, sizes: Sequence[str]) -> Iterator[tuple[float, float]]:
    """CPU seconds and peak memory: each size by the command, and then the two files through pipes."""
    command, *flags = mode.line.split()
    for size in sizes:
        output = ["--force", "--out-dir", "out"] if size == "corpus" and not mode.trains else ["-o", command]
        rounds = [
            cost(installed(command), size, *flags, "-j", "1", *output)
            for _ in range(ROUNDS if size == sizes[0] else 1)
        ]
        yield float(np.median([each.cpu for each in rounds])), rounds[0].peak_mb
    for size in sizes[::2]:
        text = ["--text", f"{Path(size).stem}.txt"] if command == "lsp-align" else []
        piped = cost(
            "sh", "-c", 'cat "$0" | "$@" > /dev/null', size, installed(command), "-", *flags, *text, "-j", "1"
        )
        yield piped.cpu, piped.peak_mb


def _timed(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _python(mode: Mode, sizes: Sequence[str]) -> list[float]:
    """In a process that has run it before."""
    import pat_tools

    found = getattr(pat_tools, mode.name)
    one: Any = partial(found, jobs=1, **mode.options) if mode.trains else found(**mode.options)
    many = one if mode.trains else partial(one.write, out_dir="out", force=True, jobs=1)
    many(sizes[1])
    return [_timed(partial(use, size)) for use, size in zip((one, many, one), sizes, strict=True)]


def _peers(corpora: Path, rate: int) -> dict[str, Callable[[Signal], object]]:
    """As they read it, or at 16 kHz where that is what we do."""
    import parselmouth
    import soxr

    from scripts import praat_measures
    from scripts.bench import clustering, converters, diarization, judges, peers, vocoders

    def wide(samples: Signal) -> Signal:
        return np.asarray(soxr.resample(samples, rate, RATE))

    voice = converters.target(corpora / "voices/train/61")
    some = {
        path.name: [load(min(path.glob("*.flac")), RATE)] for path in (corpora / "voices/train").iterdir()
    }
    judge = judges.Mixtures(some, RATE, cms=False)
    hmm = clustering.hmm([clustering.mfccs(each[0]) for each in some.values()])
    diarization.peer(some["61"][0])  # loads its network
    own: dict[str, Callable[[Signal], object]] = {
        name: partial(lambda peer, x: peer(x, rate), each) for name, each in vocoders.PEERS.items()
    }
    return own | {
        "RAPT": lambda x: peers.rapt(wide(x)),
        "hmmlearn and RAPT": lambda x: (hmm.predict(clustering.mfccs(y := wide(x))), peers.rapt(y)),
        "Praat, measures": lambda x: praat_measures.every_frame(parselmouth.Sound(x, rate)),
        "pyworld": lambda x: vocoders.pyworld.wav2world(x, rate, frame_period=10),  # type: ignore[attr-defined]
        "Resemblyzer": lambda x: diarization.peer(wide(x))(diarization.PEER_DISTANCES[0]),
        "Praat": lambda x: converters.praat(wide(x), voice),
        "scikit-learn, training": lambda x: judges.mixture(judges.cepstra(wide(x), RATE)),
        "scikit-learn, scoring": lambda x: judge(wide(x)),
    }


def everything(corpora: Path) -> None:
    corpora, rows = corpora.resolve(), []
    with tempfile.TemporaryDirectory() as name:
        for preset in "default", "paper":
            run("lsp-train", corpora / "voices/train/61", "--preset", preset, "-o", f"{name}/{preset}.h5")
        run("gmm-train", corpora / "voices/train", "--speakers", "folders", "--out-dir", f"{name}/speakers")
        homes = {
            (rate, size): Path(name, f"{rate}-{size}")
            for rate in FORMATS
            for size in {each.minutes for each in MODES}
        }
        seconds = {key: _lay_out(corpora, home, *key) for key, home in homes.items()}
        cases, outside = [(mode, rate) for mode in MODES for rate in FORMATS], []
        # Before this process grows, because a child's peak memory counts its parent's.
        for mode, rate in cases:
            with chdir(homes[rate, mode.minutes]):
                outside.append(list(_commands(mode, _sizes(rate))))
        peers = {rate: _peers(corpora, rate) for rate in FORMATS}
        for (mode, rate), costs in zip(cases, outside, strict=True):
            with chdir(homes[rate, mode.minutes]):
                inside = _python(mode, _sizes(rate))
                cpu = [each for each, _ in costs]
                length = seconds[rate, mode.minutes][1]
                excerpt = soundfile.read(_sizes(rate)[2], PEER_SECONDS * rate)[0]
            peer = ""
            if mode.peer:
                took = _timed(partial(peers[rate][mode.peer], excerpt))
                peer = f"{1000 * took / PEER_SECONDS:.1f} ({mode.peer.partition(',')[0]})"
            sentence = (round(1000 * each) for each in (cpu[0], cpu[3], inside[0]))
            rates = (f"{1000 * each / length:.1f}" for each in (cpu[1], inside[1], cpu[2], cpu[4], inside[2]))
            title = mode.line.replace("../", "")
            kind = f"{rate / 1000:g} kHz {FORMATS[rate][1:].upper()}"
            rows.append([title, kind, *sentence, *rates, peer, round(max(peak for _, peak in costs))])
    header = [
        "Command",
        "Input",
        "Sentence",
        "Pipe",
        "Python",
        "Corpus",
        "Python",
        "Long",
        "Pipe",
        "Python",
        "Peer",
        "MB",
    ]
    show(
        f"CPU: ms for a sentence of {seconds[8000, Mode.minutes][0]:.1f} s, and then ms per second",
        header,
        rows,
    )
