"""CPU time on a corpus, start-up, and the cost of training."""

import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from scripts.bench.common import RATE, edinburgh, installed, show
from scripts.bench.costs import ROUNDS, cost
from scripts.bench.peers import PEERS

COPIES = 28  # of the Edinburgh database make 2.6 hours


def speed(corpora: Path) -> None:
    speech, _ = edinburgh(corpora)
    seconds = COPIES * sum(map(len, speech.values())) / RATE
    with tempfile.TemporaryDirectory() as name:
        folder, corpus = Path(name), Path(name, "corpus")
        corpus.mkdir()
        (once := folder / "once").mkdir()  # for the slower peers
        for stem, samples in speech.items():
            soundfile.write(once / f"{stem}.wav", samples, RATE)
            for copy in range(COPIES):
                soundfile.write(corpus / f"{stem}-{copy}.wav", samples, RATE)
        ours = installed("pat-pitch"), corpus, "-j", "1"
        cost(*ours)  # so that every run finds the files in memory

        def peer(which: str, inputs: Path) -> float:
            return float(
                cost(
                    sys.executable, "-m", "scripts.bench.peers", which, inputs, OPENBLAS_NUM_THREADS="1"
                ).output
            )

        rounds = [
            [
                peer("RAPT", corpus),
                cost(*ours, "-o", folder / "all.csv").cpu,
                cost(*ours, "--out-dir", folder / f"out{n}").cpu,
            ]
            for n in range(ROUNDS)
        ]
        times = dict(
            zip(["RAPT", "pat-pitch -o", "pat-pitch --out-dir"], np.median(rounds, axis=0), strict=True)
        )
        times = {
            which: COPIES * peer(which, once) for which in (*PEERS, "torchfcpe") if which not in times
        } | times
        rows = [[which, 1000 * each / seconds, times["RAPT"] / each] for which, each in times.items()]
        show(
            f"CPU on {seconds / 3600:.1f} hours of sentences",
            ["Tracker", "ms per second", "Speed against RAPT"],
            rows,
        )

        bare = sys.executable, "-c", "import numpy, soundfile, h5py, click"
        sentence = installed("pat-pitch"), corpus / "sb001-0.wav"
        pairs = [
            (cost(*bare).wall, cost(*sentence, NUMBA_CACHE_DIR=f"{name}/cold{n}").wall) for n in range(20)
        ]
        imports, whole = (statistics.median(each) for each in zip(*pairs, strict=True))
        show(
            "One sentence, with nothing compiled",
            ["Bare imports (ms)", "pat-pitch (ms)", "Ratio"],
            [[round(1000 * imports), round(1000 * whole), whole / imports]],
        )


def training(corpora: Path) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for flags in (), ("-j", "1"), ("--from-scratch",):
            run = cost(installed("pat-train"), corpora / "voices/train", "-o", f"{folder}/model.h5", *flags)
            rows.append([" ".join(("pat-train", *flags)), f"{run.wall:.1f}", round(run.peak_mb)])
    show("Training on 39 minutes", ["Command", "Seconds", "Largest process (MB)"], rows)
