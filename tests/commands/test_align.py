import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import parselmouth
import pytest
import soundfile
import soxr
from parselmouth.praat import call

from pat_tools.api.lsp_align import align
from pat_tools.errors import InputError
from scripts.bench.alignment import errors

pytest.importorskip("pocketsphinx")

JOHN = "We measured every vowel twice, and the second reading was always a little lower."
LINDA = "A narrow tube, closed at one end, will hum when the wind blows over it. Did you hear that?"


def tier(path, name):
    """The labels and their starts and ends, as Praat reads them."""
    grid, number = parselmouth.read(str(path)), ["words", "phones"].index(name) + 1
    assert call(grid, "Get tier name", number) == name
    rows = [
        [call(grid, f"Get {what} of interval", number, n + 1) for what in ("label", "start time", "end time")]
        for n in range(call(grid, "Get number of intervals", number))
    ]
    return [row[0] for row in rows if row[0]], np.array([row[1:] for row in rows if row[0]])


def bare(text):
    return [word.strip(",.?") for word in text.split()]


@pytest.fixture
def corpus(tmp_path, example):
    (tmp_path / "corpus/b").mkdir(parents=True)
    shutil.copy(example, tmp_path / "corpus/john.flac")
    shutil.copy(example.with_name("synthetic-ljspeech.flac"), tmp_path / "corpus/b/linda.flac")
    (tmp_path / "corpus/john.txt").write_text(JOHN)
    (tmp_path / "corpus/b/linda.LAB").write_text(LINDA, "utf-16")
    return tmp_path / "corpus"


@pytest.fixture(scope="module")
def plain(example):
    return align(example, text=JOHN)


def test_labels_go_beside_the_audio_whatever_the_jobs_and_order(run, corpus, speech):
    run("lsp-align", corpus, "--out-dir", corpus, "-j", 1)
    run("lsp-align", corpus / "john.flac", corpus / "b", "--out-dir", "two", "-j", 2)
    for name in "john.TextGrid", "b/linda.TextGrid":
        assert (corpus / name).read_bytes() == Path("two", Path(name).name).read_bytes()
    assert tier("two/linda.TextGrid", "words")[0] == bare(LINDA)
    (said, times), (phones, edges) = (tier("two/john.TextGrid", name) for name in ("words", "phones"))
    assert said == bare(JOHN)
    assert set(times.flat) <= set(edges.flat)
    within = (edges[:, 0] >= times[4, 0]) & (edges[:, 1] <= times[4, 1])
    assert np.array(phones)[within].tolist() == ["T", "W", "AY", "S"]
    vowel, hiss = (speech[slice(*(16000 * edge).astype(int))] for edge in edges[within][2:])
    assert np.mean(np.diff(np.sign(hiss)) != 0) > 3 * np.mean(np.diff(np.sign(vowel)) != 0)


@pytest.mark.parametrize(
    ("rate", "gain", "slack"), [(16000, 1e-3, 0.001), (44100, 1, 0.011), (8000, 1, 0.031)]
)
def test_level_offset_and_rate_leave_the_times(speech, plain, rate, gain, slack):
    found = align(soxr.resample(speech, 16000, rate) * gain + 0.01, rate, text=JOHN)
    assert np.percentile(abs(found.words.starts - plain.words.starts), 80) < slack


def test_numbers_and_unknown_words_keep_their_spelling_and_place(example, plain):
    found = align(
        example, text="“WE mezhured évery vowell twice”—& the 2nd [cough] reading was always a little lower…"
    )
    assert (
        " ".join(found.words.labels)
        == "WE mezhured évery vowell twice & the 2nd reading was always a little lower"
    )
    assert abs(found.words.starts - plain.words.starts).max() < 0.05


def test_a_pipe_with_a_timit_transcript_and_own_pronunciations(run, example):
    Path("said.txt").write_text("0 46797 " + JOHN.replace("twice", "X2"))
    Path("own.dict").write_text(";;; mine\nX2  T W AY1 Z\n")
    flags = "--text", "said.txt", "--dictionary", "own.dict"
    Path("out.TextGrid").write_bytes(run("lsp-align", "-", *flags, stdin=example.read_bytes()).out)
    assert tier("out.TextGrid", "words")[0] == bare(JOHN.replace("twice", "X2"))
    assert "T W AY Z" in " ".join(tier("out.TextGrid", "phones")[0])
    Path("own.dict").write_text("a AH0\ntwice t w aɪ s\n")  # noqa: RUF001
    assert "own.dict: line 2" in run("lsp-align", example, *flags, status=1).err


def test_kaldi_and_librispeech_transcripts(run, example):
    Path("wav.scp").write_text(f"utt1 {example}\nutt3 {example}\n")
    Path("text").write_text(f"utt2 {LINDA}\nutt1 {JOHN}\n")
    done = run("lsp-align", "--list", "wav.scp", "--text", "text", "--out-dir", ".", "-j", 1, status=1)
    assert done.err == "lsp-align: utt3: text has no transcript for it\n"
    shutil.copy(example, "8-12-0001.flac")
    Path("8-12.trans.txt").write_text(f"8-12-0000 {LINDA}\n8-12-0001 {JOHN}\n")
    assert run("lsp-align", "8-12-0001.flac").out == Path("utt1.TextGrid").read_bytes()


def test_a_folder_of_transcripts_follows_the_tree(run, corpus):
    for folder, text in {"a": JOHN, "b": LINDA}.items():
        Path("texts", folder).mkdir(parents=True)
        Path("texts", folder, "linda.txt").write_text(text)
    assert b'"narrow"' in run("lsp-align", corpus / "b/linda.flac", "--text", "texts").out


def test_each_unusable_input_is_named_with_its_cause(run, speech):
    cases = {
        "absent": (speech, None, "found no .txt or .lab"),
        "audacity": (speech, b"0.1\t0.3\twe\n0.3\t0.8\tmeasured\n", "timed labels"),
        "blank": (speech, b" \r\n", "is empty"),
        "htk": (speech, b"0 1300000 sil\n1300000 2050000 w\n", "timed labels"),
        "latin": (speech, "café".encode("latin-1"), "not UTF-8"),
        "marks": (speech, b"[noise] ...", "no words"),
        "noise": (np.random.default_rng(0).normal(0, 0.1, 48000), b"hello", "no speech"),
        "other": (speech, LINDA.encode(), "does not match"),
        "part": (speech, b"We measured every", "does not match"),
        "russian": (speech, "Привет, мир".encode(), "only English"),
        "silent": (0 * speech, JOHN.encode(), "is silent"),
        "wordy": (speech, 50 * JOHN.encode(), "too many"),
    }
    for name, (samples, text, _) in cases.items():
        soundfile.write(f"{name}.wav", samples, 16000)
        if text:
            Path(f"{name}.txt").write_bytes(text)
    lines = run("lsp-align", ".", "--out-dir", ".", "-j", 1, status=1).err.splitlines()
    for line, (name, (*_, cause)) in zip(lines, cases.items(), strict=True):
        assert f"{name}.wav" in line and cause in line
    assert not list(Path().glob("*.TextGrid"))


def test_no_output_replaces_a_transcript(run, corpus):
    assert "also an input" in run("lsp-align", corpus / "john.flac", "-o", corpus / "john.txt", status=2).err


def test_a_long_recording_is_cut_without_drift_and_a_gap_in_its_text_is_noticed(speech, example, plain):
    other = soundfile.read(example.with_name("synthetic-ljspeech.flac"))[0]
    sentence = speech[: len(speech) // 160 * 160]
    parts = [*[sentence] * 2, np.zeros(16000 * 90), *[sentence] * 7, other]
    found = align(np.concatenate(parts), 16000, text=f"{JOHN}\n" * 9)
    starts = np.cumsum([0, *map(len, parts)]) / 16000
    expected = np.add.outer(np.delete(starts[:-2], 2), plain.words.starts).ravel()
    assert list(found.words.labels) == bare(JOHN) * 9
    assert abs(found.words.starts - expected).max() < 0.08
    assert len(found.doubts) == 1 and starts[-2] - 1 < found.doubts[0] < starts[-1]


def test_over_four_hours_is_refused():
    with pytest.raises(InputError, match="limit of 240 minutes"):
        align(np.arange(2000 * 14401, dtype=np.float32), 2000, text=JOHN)


def test_without_the_extra_the_message_gives_the_install_command(example):
    script = "import sys; sys.modules['pocketsphinx'] = None; "
    script += "from pat_tools.cli.lsp_align import command; command()"
    done = subprocess.run([sys.executable, "-c", script, example], capture_output=True, text=True)
    assert done.returncode == 2 and "pip install '.[align]'" in done.stderr


def test_real_speech_agrees_with_another_aligner(run, corpora):
    paths = sorted(corpora.glob("phones/*/*.flac"))[::10]
    run("lsp-align", *paths, "--out-dir", ".", "-j", 1)
    ms = np.concatenate([errors(f"{p.stem}.TextGrid", p.with_suffix(".TextGrid"), "phones") for p in paths])
    assert np.mean(abs(ms) <= 20) > 0.8 and abs(ms.mean()) < 5
