import shutil
import subprocess

import numpy as np
import pytest
import soundfile
import soxr

from pat_tools import Notice, pitch
from pat_tools.errors import InputError
from pat_tools.formats.audio import reading


@pytest.mark.parametrize(
    ("name", "rate", "kind", "subtype"),
    [
        ("a.wav", 16000, "WAV", "PCM_U8"),
        ("a.wav", 96000, "WAVEX", "PCM_24"),
        ("a.wav", 44100, "WAV", "PCM_32"),
        ("a.wav", 22050, "WAV", "FLOAT"),
        ("a.wav", 8000, "WAV", "ULAW"),
        ("a.WAV", 16000, "NIST", "PCM_16"),
        ("a.mp3", 48000, "MP3", "MPEG_LAYER_III"),
        ("a.opus", 48000, "OGG", "OPUS"),
        ("a.aiff", 32000, "AIFF", "PCM_16"),
    ],
)
def test_any_encoding_gives_the_same_pitch_at_the_same_times(speech, tmp_path, name, rate, kind, subtype):
    samples = soxr.resample(speech, 16000, rate)
    soundfile.write(tmp_path / name, np.column_stack([samples, -0.5 * samples]), rate, subtype, format=kind)
    plain, encoded = pitch(speech, 16000).f0, pitch(tmp_path / name).f0
    assert len(encoded) == len(plain)
    assert (np.abs(encoded - plain) > 0.02 * plain).mean() < 0.04


@pytest.mark.parametrize("kind", ["WAV", "AIFF", "AU", "NIST", "FLAC", "RF64", "W64", "MP3", "OGG"])
def test_a_file_cut_short_is_named_as_truncated(speech, tmp_path, kind):
    path = tmp_path / "cut"
    soundfile.write(path, speech, 16000, format=kind)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"cut: .*truncated"):
        pitch(path)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_of_unknown_length(speech, tmp_path, size):
    path = tmp_path / "piped.wav"
    soundfile.write(path, speech, 16000)
    expected, content = pitch(path).f0, bytearray(path.read_bytes())
    content[4:8] = content[40:44] = size.to_bytes(4, "little")
    path.write_bytes(content)
    np.testing.assert_array_equal(pitch(path).f0, expected)


@pytest.mark.parametrize(
    "producer",
    [
        "sox {} -t raw - | sox -V1 -t raw -r 16000 -e signed -b 16 - -t wav -",
        "ffmpeg -v error -i {} -f wav -",
        "ffmpeg -v error -i {} -f flac -",
        "ffmpeg -v error -i {} -f wav -rf64 always -",
        *(f"ffmpeg -v error -i {{}} -f {kind} -" for kind in ("w64", "aiff", "caf", "au")),
        *(f"sox -V1 {{}} -t {kind} -" for kind in ("w64", "caf", "aiff", "au", "sph", "mat5")),
        *(f"sox -V1 {{}} -b {bits} -t w64 -" for bits in ("24", "32 -e float")),
    ],
)
def test_real_pipes_give_the_same_result_as_the_file(run, example, producer):
    if not shutil.which(producer.split()[0]):
        pytest.skip("the program is not installed")
    piped = subprocess.run(
        producer.format(f"'{example}'"), shell=True, capture_output=True, check=True
    ).stdout
    np.testing.assert_array_equal(
        run("pat-pitch", "-", stdin=piped).column("f0"), run("pat-pitch", example).column("f0")
    )


def test_bad_files_get_a_line_each_and_the_rest_finish(run, example, tmp_path):
    soundfile.write("none.wav", np.zeros(0), 16000)
    soundfile.write("nan.wav", np.r_[np.zeros(999), np.nan], 16000, "FLOAT")
    soundfile.write("slow.wav", np.zeros(99), 10)
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("not audio\n" * 20)
    header = "NIST_1A\n   1024\nsample_rate -i 16000\nchannel_count -i 1\nsample_n_bytes -i 2\n"
    (tmp_path / "old.sph").write_text(
        (header + "sample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n").ljust(2000)
    )
    causes = {"none.wav": "no samples", "nan.wav": "NaN", "slow.wav": "10 Hz", "empty.wav": "empty"}
    causes |= {"text.wav": "not audio", "old.sph": "shorten", "gone.wav": "No such file"}
    done = run("pat-pitch", *causes, example, status=1)
    for line, (name, cause) in zip(done.err.splitlines(), causes.items(), strict=True):
        assert line.startswith(f"pat-pitch: {name}: ")
        assert cause in line
    assert done.out == run("pat-pitch", example).out


def test_an_mp3_without_a_length_header_is_read_to_its_end(speech, tmp_path):
    path = tmp_path / "a.mp3"
    soundfile.write(path, np.r_[np.random.default_rng(0).normal(0, 0.2, 800), speech], 16000)
    content, frames = path.read_bytes(), len(pitch(path).f0)
    tag = b"ID3\3\0\0\0\x10\0\0" + bytes(1 << 18)
    path.write_bytes(tag + content.replace(b"Xing", bytes(4)))
    assert frames <= len(pitch(path).f0) < frames + 20


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg"])
def test_two_passes_at_once_do_not_disturb_each_other(tmp_path, monkeypatch, speech, name):
    monkeypatch.setattr("pat_tools.dsp.signal.stream.BLOCK_SAMPLES", 16000)
    soundfile.write(tmp_path / name, speech, 16000)
    with open(tmp_path / name, "rb", buffering=0) as file:
        stream = reading.load(file).stream()
        expected = np.concatenate(list(stream.blocks()))
        for own in zip(*zip(stream.blocks(), stream.blocks(), strict=True), strict=True):
            assert np.array_equal(np.concatenate(own), expected)


@pytest.mark.parametrize("name", ["tagged.wav", "tagged.aiff", "tagged.ogg"])
def test_long_tags_do_not_hide_a_truncation(tmp_path, speech, name):
    with soundfile.SoundFile(path := tmp_path / name, "w", 16000, 1) as file:
        file.title = file.comment = file.artist = "x" * 1000
        file.write(speech)
    assert pitch(path).f0.any()
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="truncated"):
        pitch(path)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_an_ogg_that_lost_its_end_is_named(tmp_path, speech, subtype):
    soundfile.write(path := tmp_path / "a.ogg", np.tile(speech, 3), 16000, subtype)
    content, whole = path.read_bytes(), pitch(path).f0
    path.write_bytes(content[: (last := content.rindex(b"OggS"))])  # as a live recorder leaves it
    with pytest.warns(Notice, match="no last page"):
        assert len(whole) / 2 < len(pitch(path).f0) < len(whole)
    for kept in 5, 20, 40:
        path.write_bytes(content[: last + kept])
        with pytest.raises(InputError, match="truncated"):
            pitch(path)


@pytest.mark.filterwarnings("error")
def test_tags_and_padding_around_an_mp3_are_not_sound(tmp_path, speech):
    soundfile.write(path := tmp_path / "a.mp3", speech, 16000)
    content, expected = path.read_bytes(), pitch(path).f0
    tag = b"ID3\4\0\x10\0\0\0\0" + b"3DI\4\0\x10\0\0\0\0"
    picture = np.random.default_rng(0).bytes(2**14)
    ape = b"APETAGEX\xd0\7\0\0" + len(picture).to_bytes(4, "little") + bytes(16) + picture
    for padded in (
        tag + content,
        tag + bytes(999) + content,
        bytes(999) + content,
        content + b"TAG".ljust(128),
        content + b"\r\n",
        content + bytes(100),
    ):
        path.write_bytes(padded)
        np.testing.assert_array_equal(pitch(path).f0, expected)
    # Where the file is much longer than its header states, FFmpeg keeps the encoder's padding at the end.
    path.write_bytes(content + ape)
    assert 0 <= len(pitch(path).f0) - len(expected) < 8
    path.write_bytes((b"ID3\3\0\0\0\1\0\0" + picture + content) * 2)
    assert 0 <= len(pitch(path).f0) - 2 * len(expected) < 25
