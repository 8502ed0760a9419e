"""--live and --raw through the installed commands and real pipes."""

import io
import os
import select
import signal
import struct
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

import pat_tools
from scripts import synthetic
from scripts.signals import at_snr, rms, save_f0

PITCH, ENHANCE = ("pat-pitch", "-", "--live"), ("pat-synth", "-", "--mode", "enhance", "--live")
RAW = "--raw", "16000"
both_commands = pytest.mark.parametrize("command", [PITCH, ENHANCE], ids=["pitch", "enhance"])


@pytest.fixture(scope="module")
def pcm(speech):
    noisy = speech + at_snr(np.random.default_rng(0).normal(size=len(speech)), speech, 15)
    return (noisy[:40_123] * 20000).astype("<i2")


def as_wav(samples, rate=16000, subtype="PCM_16", format="WAV"):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=format)
    return file.getvalue()


@contextmanager
def started(name, *arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job ignores it.
    command = [Path(sys.executable).with_name(name), *arguments]
    with subprocess.Popen(command, bufsize=0, preexec_fn=hear_ctrl_c, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, is_enough):
    found = b""
    while not is_enough(found):
        assert select.select([process.stdout], [], [], 60)[0], "the output was held back"
        more = os.read(process.stdout.fileno(), 2**16)
        assert more, process.stderr.read()
        found += more
    return found


def test_rows_have_the_offline_columns_and_times_and_the_values_from_python(run, pcm):
    live, offline = (run("pat-pitch", "-", *RAW, *flag, stdin=pcm.tobytes()) for flag in (["--live"], []))
    assert [line.split(b",")[:2] for line in live.out.splitlines()] == [
        line.split(b",")[:2] for line in offline.out.splitlines()
    ]
    assert list(live.rows[0]) == list(offline.rows[0])
    tracker = pat_tools.LiveTracker(16000)
    np.testing.assert_allclose(
        live.column("f0"), np.r_[tracker.push(pcm).f0, tracker.finish().f0], atol=0.006
    )


def test_results_come_while_the_pipe_is_open(pcm):
    with started(*PITCH, *RAW) as process:
        process.stdin.write(pcm[:16160].tobytes())
        assert read_until(process, lambda text: b",0.98," in text)
    with started(*ENHANCE, *RAW) as process:
        process.stdin.write(pcm[:16000].tobytes())
        assert read_until(process, lambda sound: len(sound) >= 2 * (16000 - 480))


@both_commands
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_writes_what_is_pending(run, pcm, command, number):
    with started(*command, *RAW) as process:
        process.stdin.write(pcm[:8000].tobytes())
        early = read_until(process, lambda found: len(found) > 100)
        process.stdin.write(pcm[8000:16000].tobytes())
        process.send_signal(number)
        assert (process.wait(60), process.stderr.read()) == (128 + number, b"")
        assert early + process.stdout.readall() == run(*command, *RAW, stdin=pcm[:16000].tobytes()).out


@both_commands
def test_a_closed_pipe_ends_it_quietly(pcm, command):
    with started(*command, *RAW) as process:
        process.stdout.close()
        process.stdin.write(pcm[:16000].tobytes())
        assert (process.wait(60), process.stderr.read()) == (128 + signal.SIGPIPE, b"")


@pytest.mark.parametrize("command", [PITCH, ENHANCE, PITCH[:2], ("gmm-train", "-", "-o", "a.h5")], ids=str)
def test_headerless_input_is_refused_before_its_end(run, pcm, command):
    with started(*command) as process:
        process.stdin.write(pcm[8000:16000].tobytes())
        assert process.wait(60) == 1
        assert b"--raw RATE" in process.stderr.read()


@pytest.mark.parametrize("size", [0, 3200, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, None])
def test_a_streamed_wav_equals_its_samples_whatever_length_it_states(run, pcm, size):
    sound = as_wav(pcm)
    tagged = sound + b"LIST" + struct.pack("<I", 2004) + b"INFO" + bytes(range(250)) * 8
    sound = tagged if size is None else sound[:40] + struct.pack("<I", size) + sound[44:]
    assert run(*PITCH, stdin=sound).out == run(*PITCH, *RAW, stdin=pcm.tobytes()).out


@pytest.mark.parametrize(
    ("rate", "subtype", "format"),
    [(44100, "PCM_24", "WAVEX"), (22050, "FLOAT", "WAV"), (8000, "ULAW", "WAV")],
)
def test_they_chain_at_any_rate(run, rate, subtype, format):
    samples, truth = synthetic.vowel(180, rate=rate, glide=3)
    noisy = (samples + at_snr(np.random.default_rng(0).normal(size=len(samples)), samples, 10)) / 2
    cleaned = run(*ENHANCE, stdin=as_wav(np.column_stack([noisy, -noisy]), rate, subtype, format)).out
    found, own_rate = soundfile.read(io.BytesIO(cleaned))
    assert (own_rate, len(found)) == (rate, len(samples))
    assert rms(found - samples / 2) < 0.7 * rms(noisy - samples / 2)
    np.testing.assert_allclose(run(*PITCH, stdin=cleaned).column("f0")[40:100], truth[40:100], rtol=0.02)


def test_a_cut_wav_is_named_after_all_of_it_is_written(run, pcm):
    cut = run(*PITCH, stdin=as_wav(pcm)[: 44 + 32000], status=1, says="truncated")
    assert len(cut.rows) == 101


def test_files_as_input_and_output(run, pcm):
    soundfile.write("in.flac", np.column_stack([0 * pcm, pcm]), 16000)
    run("pat-synth", "in.flac", *ENHANCE[2:], "--channel", "2", "-o", "out.wav")
    piped = run(*ENHANCE, *RAW, stdin=pcm.tobytes()).out
    assert Path("out.wav").read_bytes() == as_wav(np.frombuffer(piped, "<i2"))
    before = Path("out.wav").read_bytes()
    run(*ENHANCE, "-o", "out.wav", stdin=b"This is not audio.", status=1)
    run(*ENHANCE, "-o", "out.wav", stdin=as_wav(pcm[:0]), status=1, says="no samples")
    run("pat-synth", "out.wav", *ENHANCE[2:], "-o", "out.wav", status=2, says="also an input")
    run(*PITCH, *RAW, "-o", "out.wav", stdin=pcm.tobytes(), status=2, says="would be replaced")
    assert Path("out.wav").read_bytes() == before


@pytest.mark.parametrize(
    "flags",
    [
        "--summary",
        "--self-train",
        "--preset paper",
        "--format ark",
        "--plot a.png",
        "--out-dir out",
        "--speakers folders",
        "--segments a.TextGrid",
        "--voicing a.csv",
        "--channel each",
    ],
)
def test_options_that_need_the_whole_recording_are_refused(run, flags):
    assert (
        f"{flags.split()[0]}" in run(*PITCH, *flags.split(), status=2, says="does not work with --live").err
    )


def test_other_wrong_usage(run):
    run("pat-synth", "-", "--live", status=2, says="--mode enhance")
    run(*ENHANCE, "--pitch-shift", "0", status=2, says="--pitch-shift does not work")
    run(*PITCH, "b.wav", status=2, says="one file")
    run(*PITCH, "--raw", "16", status=2, says="rate in Hz")
    run(
        *PITCH, "-m", Path(__file__).parents[1] / "released/format1/pat.h5", status=2, says="pat-train --live"
    )


@pytest.mark.parametrize("command", ["pat-pitch", "pat-cluster"])
def test_raw_files_in_a_folder_equal_their_wav(run, pcm, command):
    Path("in").mkdir()
    Path("in/a.raw").write_bytes(pcm.tobytes())
    Path("in/b.wav").write_bytes(as_wav(pcm))
    lines = run(command, "in", *RAW).out.splitlines()[1:]
    assert [line[8:] for line in lines if line.startswith(b"in/a.raw")] == [line[8:] for line in lines[251:]]
    run(command, "in/b.wav", "--raw", "8000", status=1, says="16000 Hz")


def test_another_raw_rate_is_not_up_to_date(run, pcm):
    Path("a.raw").write_bytes(pcm.tobytes())
    for rate, rows in (16000, 251), (8000, 502):
        run("pat-pitch", "a.raw", "--raw", rate, "--out-dir", "out")
        assert len(Path("out/a.f0.csv").read_text().splitlines()) == 1 + rows


def test_raw_audio_comes_out_raw_at_its_own_rate(run, pcm):
    raw = run("pat-synth", "-", *RAW, stdin=pcm.tobytes()).out
    run("pat-synth", "-", *RAW, "-o", "out.wav", stdin=pcm.tobytes())
    assert raw == Path("out.wav").read_bytes()[44:]
    narrow, voice = soxr.resample(pcm, 2, 1), Path(__file__).parents[1] / "released/format1/voice.h5"
    spoken = run("lsp-normalize", "-", "--raw", 8000, "-m", voice, "--no-labels", stdin=narrow.tobytes()).out
    assert len(spoken) == narrow.nbytes
    assert np.median(
        [f0 for f0 in pat_tools.pitch(np.frombuffer(spoken, "<i2"), 8000).f0 if f0]
    ) == pytest.approx(194.5, rel=0.05)


def test_pat_train_makes_a_live_tracker(run):
    Path("in").mkdir()
    rng = np.random.default_rng(0)

    def noisy_vowel(f0):
        samples, truth = synthetic.vowel(f0, glide=4, name=rng.choice(list("aiu")))
        return samples + rng.normal(0, 0.003, len(samples)), truth

    for number, f0 in enumerate(np.geomspace(90, 300, 12)):
        samples, truth = noisy_vowel(f0)
        soundfile.write(f"in/{number}.wav", samples, 16000)
        save_f0(Path(f"in/{number}.f0.csv"), truth)
    released = Path(__file__).parents[1] / "released/format1/pat.h5"
    run(
        "pat-train",
        "in",
        "--init",
        released,
        "--voiced-clusters",
        3,
        "--reference-pitch",
        "--live",
        "--iterations",
        1,
        "-o",
        "a.h5",
    )
    samples, truth = noisy_vowel(170)
    f0 = run(*PITCH, "-m", "a.h5", stdin=as_wav(samples)).column("f0")
    assert (np.abs(f0 - truth) > 0.03 * truth).mean() < 0.05
