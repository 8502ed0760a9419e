import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import pat_tools
from pat_tools.dsp.tracks.segments import Segments
from pat_tools.formats.labels import textgrid
from scripts.known_voices import RATE, voice

PARTS = "--segments", "corpus", "--tier", "phones"


def table(done):
    return pd.read_csv(io.BytesIO(done.out))


def tier(*intervals):
    starts, ends, labels = zip(*intervals, strict=True)
    return Segments(np.array(starts, float), np.array(ends, float), labels)


@pytest.fixture
def corpus(run):
    """Anna says /a/ and /e/ at 200 Hz twice, and /a/ at 400 Hz. Ben says them at 100 Hz."""
    tiers = {
        "words": tier((0, 2, 'ah, "eh"')),
        "phones": tier((0, 0.1, "HH"), (0.1, 0.9, "AA1"), (1.1, 1.9, "EH0")),
        "notes": tier((1, 2, "=loud")),
    }
    for name, pitches in {"anna/1": (200, 200), "anna/2": (200, 400), "ben/1": (100, 100)}.items():
        Path("corpus", name).parent.mkdir(exist_ok=True, parents=True)
        vowels = [
            voice(f0, vowel, jitter=0.005, snr_db=45).samples[:RATE]
            for f0, vowel in zip(pitches, "ae", strict=True)
        ]
        soundfile.write(f"corpus/{name}.wav", np.concatenate(vowels), RATE)
        Path(f"corpus/{name}.TextGrid").write_bytes(textgrid.encode(tiers, 2))


def test_frames_are_pat_pitchs_and_pythons(run, example):
    found, pitch = (
        table(run("pat-measure", example, "--hop", "256/22050")),
        table(run("pat-pitch", example, "--hop", "256/22050")),
    )
    assert ",".join(found) == "file,time,f0,intensity_db,f1,f2,f3,f4,b1,b2,b3,hnr_db,cpp_db,h1h2_db,creak"
    np.testing.assert_allclose(
        found[["time", "f0", "intensity_db"]].fillna(0), pitch[["time", "f0", "energy_db"]], atol=0.11
    )
    np.testing.assert_allclose(found.f2, pat_tools.measure(example, hop=256 / 22050).f2, atol=0.06)
    assert found.hnr_db.isna().equals(found.f0.isna())


def test_a_vowel_table(run, corpus):
    flags = *PARTS, "--match", "^[AEIOU]", "--speakers", "folders", "--summary", "--with-tier", "notes"
    done = run("pat-measure", "corpus", *flags, "-j", 1)
    found = table(done).fillna("-")
    assert list(found.speaker) == ["anna"] * 4 + ["ben"] * 2
    labels = found[["label", "previous", "next", "word", "notes"]].to_numpy().tolist()
    assert labels == [["AA1", "HH", "-", 'ah, "eh"', "-"], ["EH0", "-", "-", 'ah, "eh"', "'=loud"]] * 3
    np.testing.assert_allclose(found.duration, 0.8)
    np.testing.assert_allclose(found.f0_semitones, [0, 0, 0, 12, 0, 0], atol=0.1)
    np.testing.assert_allclose(found[["f1", "f2"]][4:], [[750, 1200], [500, 1900]], rtol=0.05)
    assert found.jitter.between(0.002, 0.008).all()
    assert run("pat-measure", "corpus", *flags, "-j", 2).out == done.out


def test_points(run, corpus):
    grid = Path("corpus/ben/1.TextGrid").read_bytes()
    flags = "--segments", "-", "--tier", "phones", "--match", "EH", "--points", 4
    found = table(run("pat-measure", "corpus/ben/1.wav", *flags, stdin=grid))
    assert list(found.point) == [1, 2, 3, 4] and set(found.word) == {'ah, "eh"'}
    np.testing.assert_allclose(found.time, [1.2, 1.4, 1.6, 1.8])
    np.testing.assert_allclose(found.f2, 1900, rtol=0.05)


def test_kaldis_utterances_are_measured_where_they_lie(run, example):
    soundfile.write("rec.wav", np.tile(soundfile.read(example)[0], 3), RATE)
    Path("segments").write_text("late rec 7 9\n")
    (row,), wanted = (
        run("pat-measure", "rec.wav", "--segments", "segments", "--summary").rows,
        pat_tools.measure("rec.wav").summary(7, 9),
    )
    for name in "f0", "f1", "hnr_db", "jitter", "shimmer":
        assert float(row[name]) == pytest.approx(wanted[name], rel=0.05)


def test_whole_files_are_screened(run, speech):
    soundfile.write("loud.wav", (8 * speech).clip(-1, 1), RATE)
    soundfile.write("silent.wav", np.zeros(RATE), RATE)
    loud, silent = run("pat-measure", "loud.wav", "silent.wav", "--summary").rows
    assert float(loud["clipped_share"]) == pytest.approx(np.mean(np.abs(speech) >= 1 / 8), rel=0.01)
    assert [silent[name] for name in ("f1", "jitter", "snr_db", "level_db", "speech_share")] == ["NA"] * 4 + [
        "0.000"
    ]


def test_a_vowel_chart_holds_the_whole_corpus_even_when_resumed(run, corpus):
    flags = *PARTS, "--summary", "--plot"
    run("pat-measure", "corpus", *flags, "piped.svg")
    run("pat-measure", "corpus", *PARTS, "--summary", "--out-dir", "out")
    run("pat-measure", "corpus", *flags, "resumed.svg", "--out-dir", "out")
    assert "9 intervals" in Path("piped.svg").read_text() == Path("resumed.svg").read_text()
    run("pat-measure", "corpus", *PARTS, "--plot", "pictures/")
    assert len(list(Path("pictures").rglob("*.png"))) == 3


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        (["--match", "A"], 2, "--segments"),
        ([*PARTS, "--match", "["], 2, "regular expression"),
        ([*PARTS, "--match", "^a"], 1, "'AA1'"),
        (["--summary", "--points", 3], 2, "exclude"),
        (["--points", 0], 2, "--points"),
        (["--max-formant", 5.5], 2, "in Hz"),
        ([*PARTS, "--summary", "--with-tier", "tones"], 1, "3 'notes'"),
    ],
)
def test_refusals(run, corpus, flags, status, cause):
    run("pat-measure", "corpus", *flags, status=status, says=cause)


def test_formants_beat_praats_documented_figures(corpora):
    from scripts.bench import measures

    found = measures.our_formants(corpora)
    for (letters, _), praat in zip(measures.GROUPS.values(), (2.7, 6.3, 7.6), strict=True):
        assert measures.missed(corpora, found, letters) < praat


def test_a_correction_in_another_tier_is_noticed(run, corpus):
    flags = "corpus", *PARTS, "--summary", "--out-dir", "out"
    run("pat-measure", *flags)
    Path("corpus/ben/1.TextGrid").write_text(
        Path("corpus/ben/1.TextGrid").read_text().replace("ah, ", "oh, ")
    )
    run("pat-measure", *flags)
    assert "oh, " in Path("out/ben/1.measures-summary.csv").read_text()
