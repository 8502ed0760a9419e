"""What FFmpeg reads. The files are made by the ffmpeg and sox programs, not by our library."""

import http.server
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import parselmouth
import pytest
import scipy.signal
import soundfile
import soxr

import pat_tools
from pat_tools import Notice, PatError
from pat_tools.corpus.sidecars.labels import Labels
from pat_tools.corpus.source import Source
from pat_tools.formats.audio import reading

pytestmark = [
    pytest.mark.skipif(not shutil.which("ffmpeg") or not shutil.which("sox"), reason="needs ffmpeg and sox"),
    pytest.mark.filterwarnings("error::pat_tools.Notice"),
]
FIXTURES = Path(__file__).parents[1] / "released/format1"
PICTURE = "-f lavfi -i testsrc=d=9:s=32x32:r=5"


@pytest.fixture
def make(run, example):
    def encode(name, flags="", before=""):
        subprocess.run(
            f"ffmpeg -nostdin -v error -y {before} -i '{example}' {flags} {name}", shell=True, check=True
        )
        return Path(name.split()[-1])

    return encode


def decoded(path):
    with Source(str(path), "", str(path)).open() as stream:
        return soxr.resample(np.concatenate(list(stream.blocks())), stream.rate, 16000)


def lateness(samples, original):
    """In seconds."""
    return (scipy.signal.correlate(samples, original).argmax() - len(original) + 1) / 16000


@pytest.mark.parametrize(
    ("name", "flags", "before"),
    [
        ("a.m4a", "", ""),
        ("a.m4a", "-ar 44100 -ac 2", ""),
        ("a.m4a", "-c:a alac", ""),
        ("a.m4a", "-movflags frag_keyframe+empty_moov", ""),
        ("a.aac", "", ""),
        ("a.webm", "", ""),
        ("- > a.webm", "-f webm", ""),
        ("a.wma", "", ""),
        ("a.wma", "-ar 44100", ""),
        ("a.mp3", "", ""),
        ("a.caf", "-c:a alac", ""),
        ("a.wav", "-c:a g722", ""),
        ("a.mp4", "", PICTURE),
        ("a.mov", "", PICTURE),
        ("a.wmv", "", PICTURE),
        ("a.mkv", "", PICTURE),
        ("a.mkv", "-c:a aac", PICTURE),
        ("a.webm", "", PICTURE),
    ],
)
def test_it_is_read_whole_and_on_time(make, speech, name, flags, before):
    samples = decoded(make(name, flags, before))
    assert abs(lateness(samples, speech)) < 0.006
    assert -0.005 < (len(samples) - len(speech)) / 16000 < 0.07


def test_amr(run, example, speech):
    if subprocess.run(["sox", "-V0", example, "-t", "amr-nb", "a.amr"]).returncode:
        pytest.skip("this sox cannot write AMR")
    assert abs(lateness(decoded("a.amr"), speech)) < 0.01


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_that_starts_after_the_picture_keeps_the_videos_times(make, speech, name):
    assert lateness(decoded(make(name, before=f"{PICTURE} -itsoffset 0.5")), speech) == pytest.approx(
        0.5, abs=0.005
    )


def test_a_folder_a_list_and_a_pipe_agree(run, make):
    os.mkdir("in")
    names = [str(make(f"in/{name}")) for name in ("a.M4A", "b.webm", "c.mp4", "d.wma", "e.mkv")]
    Path("list").write_text("\n".join(names))
    rows = run("pat-pitch", "in").rows
    assert list(dict.fromkeys(row["file"] for row in rows)) == names
    assert run("pat-pitch", "--list", "list", "-j", 1).rows == rows
    for name in names[:2]:
        piped = run("pat-pitch", "-", stdin=Path(name).read_bytes()).rows
        assert [row | {"file": name} for row in piped] == [row for row in rows if row["file"] == name]


def test_nothing_that_could_be_a_recording_is_passed_over_in_silence(run, make, example):
    os.mkdir("in")
    shutil.copy(example, "in/a.flac")
    for name, content in {
        "a.txt": b"words",
        "README": b"text",
        "a.npy": b"\x93NUMPY\0",
        "empty": b"",
    }.items():
        Path("in", name).write_bytes(content)
    run("pat-pitch", "in")
    shutil.copy(example, "in/memo")
    Path("in/b.raw").write_bytes(bytes(999))
    Path("in/c.xyz").write_bytes(bytes(range(256)))
    run("pat-pitch", "in", says="passed over b.raw, c.xyz, memo,")
    make("in/mute.mp4", "-an", PICTURE)
    assert run("pat-pitch", "in", status=1, says="in/mute.mp4: it is a video with no sound").rows


def test_a_second_sound_track_is_mentioned(make):
    with pytest.warns(Notice, match="2 sound tracks, and only track 1"):
        decoded(make("a.mkv", "-map 0 -map 0"))


def test_a_playlist_opens_nothing(run, make):
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)

    segment = make("a.ts").resolve()
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:9,\n{}\n#EXT-X-ENDLIST\n"
        lists = {
            "local.m3u8": hls.format(segment),
            "remote.m3u8": hls.format(f"http://127.0.0.1:{server.server_port}/a.ts"),
            "concat.m4a": "ffconcat version 1.0\nfile a.ts\n",
        }
        for name, text in lists.items():
            Path(name).write_text(text)
        done = run("pat-pitch", *lists, status=1)
        server.shutdown()
    assert (done.err.count("it is a playlist"), done.rows, asked) == (3, [], [])


@pytest.mark.parametrize("ending", ["mp3", "aac", "ogg", "opus", "webm"])
def test_joined_streams_are_read_to_their_end(make, speech, ending):
    second = "-ar 44100 -ac 2" if ending in ("mp3", "aac") else ""
    Path("both").write_bytes(make(f"a.{ending}").read_bytes() + make(f"b.{ending}", second).read_bytes())
    samples = decoded("both")
    assert 0 <= len(samples) / 16000 - 2 * len(speech) / 16000 < 0.25
    assert abs(lateness(samples[len(speech) :], speech)) < 0.25


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("-c:a libvorbis", "-c:a libvorbis -q:a 9"),
        ("-c:a libvorbis", "-c:a libvorbis -ar 44100 -ac 2"),
        ("-c:a libopus", "-c:a libvorbis"),
        ("-c:a flac", "-c:a flac -ar 44100"),
    ],
)
def test_each_link_of_a_chained_ogg_file_sounds_as_it_does_alone(make, first, second):
    links = [make("a.ogg", first), make("b.ogg", second)]
    Path("both").write_bytes(b"".join(each.read_bytes() for each in links))
    alone, samples = [decoded(each) for each in links], decoded("both")
    for part, expected in zip(np.split(samples, [len(alone[0])]), alone, strict=True):
        assert len(part) == len(expected) and np.corrcoef(part, expected)[0, 1] > 0.999
    with open("both", "rb", buffering=0) as file:
        assert reading.header(file).duration == pytest.approx(len(samples) / 16000, abs=0.1)


def test_the_picture_and_the_sound_of_an_ogg_video_are_one_link(make, speech):
    assert abs(lateness(decoded(make("a.ogv", "-c:a libvorbis", PICTURE)), speech)) < 0.006


def test_damage_in_a_chained_ogg_file_is_named_by_its_part(make):
    whole = make("a.opus").read_bytes()
    at = len(whole) // 3
    Path("holed").write_bytes(whole + whole[:at] + bytes(900) + whole[at + 900 :])
    with pytest.warns(Notice, match="part 2 of 2: its sound is damaged"):
        decoded("holed")
    Path("cut").write_bytes(whole[:at] + whole)
    with pytest.raises(PatError, match="part 1 of 2: it is truncated"):
        decoded("cut")


def test_64_bit_integers_are_refused_by_name(make):
    with pytest.raises(PatError, match="64-bit integers"):
        decoded(make("a.wav", "-c:a pcm_s64le"))


@pytest.mark.parametrize("ending", ["m4a", "wma", "mkv"])
def test_joined_containers_are_refused(make, ending):
    Path("both").write_bytes(make(f"a.{ending}").read_bytes() * 2)
    with pytest.raises(PatError, match="joined"):
        decoded("both")


@pytest.mark.parametrize("lost", [1000, 1037, 4321])
def test_an_mp3_that_starts_in_the_middle_of_a_frame(make, speech, lost):
    Path("cut").write_bytes(make("a.mp3").read_bytes()[lost:])
    assert len(speech) - 32000 < len(decoded("cut")) < len(speech)


@pytest.mark.parametrize("ending", ["mp3", "m4a", "opus", "wma"])
def test_a_hole_is_named_and_later_sound_keeps_its_time(make, speech, ending):
    content = make(f"a.{ending}").read_bytes()
    at = len(content) // 3
    Path("holed").write_bytes(content[:at] + bytes(900) + content[at + 900 :])
    with pytest.warns(Notice, match=r"holed: its sound is damaged or missing at \d"):
        samples = decoded("holed")
    later = slice(len(speech) * 2 // 3, len(speech))
    assert abs(lateness(samples[later], speech[later])) < 0.01


@pytest.mark.parametrize(
    ("name", "flags"),
    [("a.m4a", ""), ("a.m4a", "-movflags +faststart"), ("a.wma", ""), ("a.webm", ""), ("a.avi", "")],
)
def test_a_container_that_lost_its_end_is_named(make, name, flags):
    os.truncate(path := make(name, flags), path.stat().st_size // 2)
    with pytest.raises((PatError, Notice), match="truncated"):
        decoded(path)


@pytest.mark.parametrize(
    "command",
    [
        ["pat-pitch", "--speakers", "folders"],
        ["pat-synth", "--segments", "segments", "--out-dir", "out"],
        ["gmm-score", "-m", FIXTURES / "gmm.h5", "--summary"],
        ["pat-train", "--iterations", 2, "-o", "m.h5"],
        ["gmm-train", "--speakers", "folders", "--out-dir", "out"],
    ],
    ids=lambda command: command[0],
)
def test_damage_is_named_once_through_workers_too(run, make, example, command):
    content = make("a.mp3").read_bytes()
    Path("a.mp3").write_bytes(content[:5000] + bytes(900) + content[5900:])
    Path("segments").write_text(f"one a 0 2\ntwo a 2 4\nthree {example.stem} 0 2\n")
    said = run(*command, "a.mp3", example, "-j", 2, says="a.mp3: its sound is damaged").err
    assert said.startswith(command[0]) and said.count("\n") == 1


@pytest.mark.parametrize(
    ("name", "flags", "subtype"),
    [
        ("a.mp3", "", "PCM_16"),
        ("a.m4a", "", "PCM_16"),
        ("a.wav", "-c:a adpcm_ms", "PCM_16"),
        ("- > a.flac", "-f flac", "PCM_16"),
        ("- > a.flac", "-sample_fmt s32 -f flac", "PCM_24"),
        ("a.m4a", "-c:a alac -sample_fmt s32p", "PCM_24"),
    ],
)
def test_output_has_16_bits_unless_the_input_had_more(make, name, flags, subtype):
    Path("wav.scp").write_text(f"a cat {make(name, flags)} |\n")
    Path("segments").write_text("part a 1 2\n")
    for segments, stem in (None, "a"), ("segments", "part"):
        inputs = pat_tools.Inputs(lists=["wav.scp"], allow_commands=True, segments=segments)
        pat_tools.Synthesizer().write(inputs, out_dir="out")
        assert soundfile.info(f"out/{stem}.wav").subtype == subtype


@pytest.mark.parametrize("flags", ["", "-ar 44100", "-ar 48000 -q:a 3", "-write_xing 0"])
def test_a_textgrid_that_praat_made_from_an_mp3_fits_the_sound(run, make, flags):
    sound = parselmouth.Sound(str(make("a.mp3", flags)))
    delay = lateness(soxr.resample(sound.values[0], sound.sampling_frequency, 16000), decoded("a.mp3"))
    grid = parselmouth.praat.call(sound, "To TextGrid", "phones", "")
    for time in 1, 2:
        parselmouth.praat.call(grid, "Insert boundary", 1, time + delay)
    parselmouth.praat.call(grid, "Set interval text", 1, 2, "a")
    grid.save("a.TextGrid")
    row = run("pat-pitch", "a.mp3", "--segments", "a.TextGrid", "--summary").rows[0]
    assert abs(delay) > 0.03
    assert [float(row["start"]), float(row["end"])] == pytest.approx([1, 2], abs=0.001)
    with (source := Source("a.mp3", "a", "a.mp3")).open() as stream:
        assert Labels().of(source, stream, alone=True).starts[1] == pytest.approx(1, abs=0.001)


def test_a_textgrid_of_our_length_stays_and_another_length_is_named(run, make, speech):
    make("a.mp3")
    for extra, says in (0, ""), (0.03, "30 ms longer"):
        grid = parselmouth.TextGrid(0, len(speech) / 16000 + extra, ["phones"], [])
        parselmouth.praat.call(grid, "Insert boundary", 1, 1)
        parselmouth.praat.call(grid, "Set interval text", 1, 1, "a")
        grid.save("a.TextGrid")
        assert (
            run("pat-pitch", "a.mp3", "--segments", "a.TextGrid", "--summary", says=says).column("end") == 1
        )


def test_wav_and_flac_do_not_load_ffmpeg(run, example, speech):
    soundfile.write("a.wav", speech, 16000)
    code = "import sys, pat_tools; list(map(pat_tools.pitch, sys.argv[1:])); assert 'av' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, example, "a.wav"], check=True)
