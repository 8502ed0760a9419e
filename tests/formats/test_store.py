import shutil

import h5py
import numpy as np
import pytest

from pat_tools import load_model, save_model
from pat_tools.api.common.models import BUILT_IN
from pat_tools.errors import InputError


@pytest.fixture
def path(tmp_path):
    return shutil.copy(BUILT_IN, tmp_path / "model.h5")


def test_the_built_in_model_is_small_wide_and_credited():
    model = load_model()
    assert BUILT_IN.stat().st_size < 4_000_000
    assert model.settings.pitch_range[0] < 50 < 1000 < model.settings.pitch_range[1]
    assert "LibriSpeech" in model.summary["notes"][0]


def test_round_trip(tmp_path):
    model = load_model()
    save_model(model, tmp_path / "copy.h5")
    copy = load_model(tmp_path / "copy.h5")
    assert (copy.settings, copy.summary) == (model.settings, model.summary)
    np.testing.assert_equal(copy.parts().arrays, model.parts().arrays)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("kind", "gmm", "kind 'gmm'"),
        ("format_version", 99, "format 99"),
        ("producer", "other", "not a pat-tools model"),
        ("settings", '{"voiced_clusters": 1000000000}', "voiced_clusters must be"),
        ("settings", '{"window": "long"}', "window must be"),
        ("settings", "[", "damaged"),
    ],
)
def test_foreign_and_newer_models_are_refused(path, name, value, cause):
    with h5py.File(path, "r+") as file:
        file.attrs[name] = value
    with pytest.raises(InputError, match=cause):
        load_model(path)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda file, name: None, "missing"),
        (lambda file, name: file.create_dataset(name, data=np.ones(3)), "shape"),
        (lambda file, name: file.create_dataset(name, data=[np.nan, 1]), "finite"),
        (lambda file, name: file.create_dataset(name, data=[-1.0, 1]), "positive"),
        (lambda file, name: file.create_dataset(name, (10**6, 10**6), "f8", chunks=(9, 9)), "larger"),
        (lambda file, name: file.create_dataset(name, (2,), "f8", external="other.bin"), "link"),
        (lambda file, name: file.__setitem__(name, h5py.ExternalLink("other.h5", "/x")), "link"),
    ],
)
def test_bad_arrays_are_refused(path, make, cause):
    with h5py.File(path, "r+") as file:
        del file["tube.noise_scale"]
        make(file, "tube.noise_scale")
    with pytest.raises(InputError, match=cause):
        load_model(path)


def test_damage_never_changes_a_model_in_silence(path):
    content, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for at in rng.integers(len(content), size=60):
        path.write_bytes(content[:at] + (bytes([content[at] ^ 0x10]) + content[at + 1 :]) * int(at % 4 > 0))
        try:
            np.testing.assert_equal(load_model(path).parts().arrays, load_model().parts().arrays)
        except InputError:
            refused += 1
    assert refused > 40
