"""Real speech. The limits lie at or near the peers' and the paper's figures in docs/benchmarks.md."""

import numpy as np
import pytest

from scripts.bench.common import edinburgh, pat_pitch, score, with_noise


def test_clean_speech(corpora):
    speech, truths = edinburgh(corpora)
    figures = score(pat_pitch(speech)[0], truths)
    assert figures["FFE"] < 4.19
    assert figures["GPE"] < 0.52
    assert figures["RMS"] < 1.1 * 4.51


@pytest.mark.parametrize(
    ("kind", "snr", "peer"),
    [("white", 10, 4.45), ("white", 0, 5.03), ("coffee-shop", 5, 19.36), ("city", 0, 14.38)],
)
def test_noisy_speech(corpora, kind, snr, peer):
    speech, truths = edinburgh(corpora)
    assert score(pat_pitch(with_noise(speech, corpora, kind, snr))[0], truths)["FFE"] < peer


def test_the_paper_preset(corpora):
    speech, truths = edinburgh(corpora)
    figures = score(pat_pitch(speech, "--preset", "paper")[0], truths)
    assert np.less([figures[name] for name in ("GPE", "RMS", "UE", "VE")], [1.5, 5.83, 8.84, 6]).all(), (
        figures
    )


@pytest.mark.parametrize(("flags", "limit"), [([], 4.19), (["--from-scratch"], 6)])
def test_unsupervised_training_on_other_speakers(run, corpora, flags, limit):
    run("pat-train", corpora / "women", corpora / "voices/train/61", "-o", "pat.h5", *flags)
    tracks = run("pat-pitch", corpora / "fda", "-m", "pat.h5").out
    assert run("pat-eval", "-", "--reference", corpora / "fda", stdin=tracks).column("FFE")[-1] < limit


def test_audio_as_other_programs_write_it(run, corpora):
    rows = run("pat-pitch", corpora / "formats/audio").rows
    voiced = {row["file"] for row in rows if float(row["f0"]) > 0}
    assert len(voiced) >= len(list((corpora / "formats/audio").iterdir())) - 1  # one is a horse
