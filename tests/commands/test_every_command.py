"""Broken and odd audio, through each command that reads any."""

import os
from pathlib import Path

import numpy as np
import pytest
import soundfile

FIXTURES = Path(__file__).parents[1] / "released/format1"
ANALYSES = {
    "pat-pitch": [],
    "pat-measure": [],
    "pat-analyze": [],
    "pat-cluster": [],
    "pat-synth": [],
    "lsp-normalize": ["-m", FIXTURES / "voice.h5"],
    "gmm-score": ["-m", FIXTURES / "gmm.h5"],
    "gmm-diarize": [],
}
TRAINERS = "pat-train", "lsp-train", "gmm-train"
CAUSES = {"bare": "no samples", "cut": "truncated", "nan": "NaN", "shorten": "shorten", "text": "not audio"}


@pytest.fixture
def broken(run, speech, example):
    os.mkdir("in")
    for name, samples in {"good": speech, "bare": [], "cut": speech, "nan": [0, np.nan]}.items():
        soundfile.write(f"in/{name}.wav", samples, 16000, "FLOAT")
    os.truncate("in/cut.wav", 50_000)
    Path("in/text.wav").write_text("not audio")
    header = (
        "NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\nsample_rate -i 16000\nend_head\n"
    )
    Path("in/shorten.sph").write_text(header.ljust(2048))
    Path("in/good.txt").write_text(example.with_suffix(".txt").read_text())


@pytest.mark.parametrize("command", [*ANALYSES, "lsp-align", *TRAINERS])
def test_each_broken_file_gets_one_line_with_its_cause(run, broken, command):
    flags = ["--skip-bad", "-o", "m.h5"] if command in TRAINERS else ["--out-dir", "out"]
    status = 0 if command in TRAINERS else 1
    lines = run(command, "in", *ANALYSES.get(command, []), *flags, status=status, says="in/").err.splitlines()
    for line, (name, cause) in zip(lines, CAUSES.items(), strict=True):
        assert f"in/{name}." in line and cause in line.split(": ", 2)[2]
    assert Path("m.h5").exists() if command in TRAINERS else len(list(Path("out").glob("good.*"))) == 1


@pytest.mark.parametrize("command", ANALYSES)
def test_odd_files_and_names_pass_and_a_pipe_is_as_its_file(run, speech, command):
    os.mkdir("in")
    odd = {
        "=silence": (np.zeros(8000), 8000),
        'a,"b"': (speech[9000:9050], 16000),
        "-wide": (np.column_stack([speech, -speech]), 96000),
    }
    for name, (samples, rate) in odd.items():
        soundfile.write(f"in/{name}.wav", samples, rate)
    run(command, "in", *ANALYSES[command], "--out-dir", "out", says="no speech" * command.startswith("gmm"))
    assert len(list(Path("out").glob("[!.]*"))) == len(odd)
    soundfile.write("x.wav", speech, 16000)
    whole = Path("x.wav").read_bytes()
    unknown = whole[:4] + b"\xff" * 4 + whole[8:40] + b"\xff" * 4 + whole[44:]
    piped = run(command, "-", *ANALYSES[command], stdin=unknown).out
    piped = piped.replace(b"SPEAKER stdin", b"SPEAKER x")
    assert piped == run(command, "x.wav", *ANALYSES[command]).out.replace(b"\nx.wav,", b"\n-,")
