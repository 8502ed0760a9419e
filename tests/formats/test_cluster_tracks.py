import csv
import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pat_tools import load_model
from pat_tools.errors import InputError
from pat_tools.formats.tables import cluster_tracks
from pat_tools.pat.clusters.track import ClusterTrack

HEADER = "time,cluster,f0,gain_db\n"
ROWS = "0.00,3,100.5,-20.5\n0.01,4,0,-30\n0.02,4,0,-31\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("params") / "a.csv"

    def reader(content):
        path.write_text(content)
        return cluster_tracks.read(path, load_model())

    return reader


def test_labels_stay_text():
    phones = ["=a", 'b,"c"', "ɑː"]  # noqa: RUF001
    track = ClusterTrack(
        np.array([2, 0, 1]), np.array([0, 99.5, 0]), np.array([-1, -2, -3.25]), 0.025, phones, "p1"
    )
    rows = list(csv.reader(io.StringIO(b"".join(cluster_tracks.rows("x", track)).decode())))
    assert rows == [
        ["x", "0.00", "2", "0", "-1.0", phones[2], "p1"],
        ["x", "0.01", "0", "99.50", "-2.0", "'=a", "p1"],
        ["x", "0.02", "1", "0", "-3.2", phones[1], "p1"],
    ]


@pytest.mark.parametrize(
    "content",
    [
        HEADER + ROWS,
        "Time (s),Cluster,F0 (Hz),Gain (dB)\n" + ROWS.replace("-", "\N{MINUS SIGN}"),
        "\ufeffMy edit\r\n" + (HEADER + ROWS).replace(",", ";").replace(".", ",").replace("\n", "\r\n\r\n"),
        HEADER + "".join(reversed(ROWS.splitlines(True))),
        HEADER + ROWS.replace("0.0", "7.0").replace(",0,", ",NA,").replace(",4,", ",4.0,"),
    ],
)
def test_tables_as_people_save_them(read, content):
    (track,) = read(content).values()
    assert track.cluster.tolist() == [3, 4, 4]
    np.testing.assert_allclose([track.f0, track.gain_db], [[100.5, 0, 0], [-20.5, -30, -31]])


def test_stretched_times_slow_the_speech(read):
    (track,) = read(HEADER + "0,3,100,-20\n0.03,4,106,-26\n").values()
    assert track.cluster.tolist() == [3, 3, 4, 4]
    np.testing.assert_allclose(track.f0, [100, 102, 104, 106])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("time,f0\n0,1\n", "no column named cluster"),
        (HEADER + "0,999,0,-20\n", "line 2: cluster '999'"),
        (HEADER + "0,1.5,0,-20\n", "line 2: cluster '1.5'"),
        (HEADER + "0,1,0,\n", "line 2: gain_db"),
        (HEADER + "".join(f"{n / 100},1,0,{25 if n == 3 else -25}\n" for n in range(20)), "line 5: gain_db"),
        (HEADER + "0,1,5,-20\n", "f0 of 5 is outside"),
        (HEADER + "0,1,0,-20\n10,1,0,-20\n", "times are in seconds"),
        (HEADER + ROWS + "1e9,1,0,-20\n", "no rows from"),
        ("time,cluster,f0,gain_db,model\n0,1,0,-20,p0\n", "model p0, not"),
    ],
)
def test_bad_tables_name_their_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@given(
    st.lists(
        st.lists(st.sampled_from(["", "0", "0.01", "1", "-inf", "1e300", "100", "x"]), min_size=4, max_size=4)
    )
)
def test_any_cells_give_a_finite_track_or_a_message(read, rows):
    with suppress(InputError):
        for track in read(HEADER + "\n".join(map(",".join, rows))).values():
            assert np.isfinite([track.f0, track.gain_db]).all()
            assert track.duration < 1
