"""Models that a release saved, and models that have been damaged since."""

import io
import json
import runpy
import zipfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from eigenfaces import FaceModel
from eigenfaces.arrays import brightness
from eigenfaces.errors import ModelError
from eigenfaces.model.file import FORMAT_VERSION
from eigenfaces.networks.pretrained import SFace
from eigenfaces.reconstruction.flow import edges, lucas_kanade, resized_to, warp

STORED = Path(__file__).with_name("format-1")  # by scripts/record_models.py, at the commit 070149c
RECORDER = Path(__file__).parents[2] / "scripts/record_models.py"
NAMES = ["gabor", "eigen", "fisher", "small", "photographs"]


# Format 2 was recorded at the commit 2c61aa4, format 3 at b69e1f9, and format 4 at 067a39b.
RELEASED = [
    (version, path.stem)
    for version in (1, 2, 3, 4)
    for path in sorted(STORED.with_name(f"format-{version}").glob("*.model"))
    if path.stem != "sface"  # It needs the networks, so it has tests of its own.
]


@cache
def recorded(name, version=1):
    with np.load(STORED.with_name(f"format-{version}") / f"{name}.recorded") as arrays:
        return SimpleNamespace(**arrays, **json.loads(str(arrays["facts"])))


def as_format_4_drew(model, crop, shapes, textures):
    """A grey crop, reconstructed from a colour model's shape and texture arrays in the way of release 0.4."""
    space, face = model.drawing.shaped, model.drawing._tinted(np.dstack([crop] * 3))
    small = lucas_kanade(space.template, edges(brightness(face)))
    flow = np.dstack([resized_to(small[..., i], crop.shape) * crop.shape[i] / small.shape[i] for i in range(2)])
    shape, flows = space.shapes.transform(flow[None], shapes)[0], space.shapes.eigenfaces[:shapes]
    for _ in range(8):
        warped = warp(face, space.shapes.inverse_transform(shape)[0], order=1)
        drawn = space.textures.redraw(warped[None], textures)[0]
        error, (down, across) = (drawn - warped).ravel(), np.gradient(drawn, axis=(0, 1))
        jacobian = (flows[..., :1] * down + flows[..., 1:] * across).reshape(shapes, -1)
        shared = jacobian @ space.textures.basis(textures).T
        prior = (error @ error + 1) / 250 / space.shapes.eigenvalues[:shapes]
        normal = jacobian @ jacobian.T - shared @ shared.T + np.diag(prior)
        shape += np.linalg.solve(normal, jacobian @ error - prior * shape)
    back = -(flow := space.shapes.inverse_transform(shape)[0])
    for _ in range(6):
        back = -warp(flow, back, order=1)
    return np.dstack([brightness(warp(space.textures.redraw(warp(face, flow)[None], textures)[0], back))] * 3)


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize(("version", "name"), RELEASED)
def test_released_formats_open_whole(version, name, saved_again, tmp_path):
    model, then = FaceModel.load(STORED.with_name(f"format-{version}") / f"{name}.model"), recorded(name, version)
    if saved_again:
        model.save(tmp_path / "model.npz")
        model = FaceModel.load(tmp_path / "model.npz")
    newer = {"removed": False, "background": None, "classifier": "nearest", "shape": False, "colour": False}
    newer |= {"pca_components": None, "ridge": None}
    assert model.info() == newer | then.info | {"format_version": FORMAT_VERSION if saved_again else version}
    assert (model.faces.labels, model.faces.paths) == (then.labels, then.paths)
    assert_array_equal(model.faces.images, then.crops)
    crops, whole = then.probe_crops, {"detect": "never"}
    assert_allclose(model.project(crops, **whole).coordinates, then.coordinates, atol=1e-3 * then.coordinates.std())
    drawn = model.reconstruct(crops[:2], k=5, **whole)
    if name == "shape":  # Today's search for the coordinates is another, but the arrays still give the old pictures.
        assert_allclose([as_format_4_drew(model, crop, 1, 4) for crop in crops[:2]], then.reconstructions, atol=0.01)
        errors = [np.square(each - crops[:2, ..., None]).mean() for each in (drawn, then.reconstructions)]
        assert errors[0] <= errors[1]
    else:
        assert_allclose(drawn, then.reconstructions, atol=0.01)
    for answer, expected in zip(model.identify(crops, top=2, **whole), then.answers, strict=True):
        assert answer.nearest == expected["nearest"] == then.labels[then.paths.index(answer.nearest_path)]
        if then.labels[then.paths.index(expected["nearest_path"])] == answer.nearest:  # It could be a loose stranger's.
            assert answer.nearest_path == expected["nearest_path"]
        assert answer.distance == pytest.approx(expected["distance"], rel=1e-3)
        if version > 1 and name != "photographs":  # Since format 2, a model keeps its stranger rule.
            assert (answer.status, answer.stranger_rate) == (
                expected["status"],
                pytest.approx(expected["stranger_rate"], rel=0.11),
            )
    assert "synthetic-01" not in model.remove("synthetic-01").people


def sface_model(version):
    return FaceModel.load(STORED.with_name(f"format-{version}") / "sface.model")


@pytest.mark.parametrize("version", [3, 4])
def test_a_stored_model_keeps_its_sface_embeddings_through_every_change(version, tmp_path, monkeypatch):
    # They came from colour photographs, and cannot be made again from the crops.
    monkeypatch.delattr(SFace, "__call__")
    then = recorded("sface", version)
    sface_model(version).rename("synthetic-01", "synthetic-00").remove("synthetic-03").save(tmp_path / "model.npz")
    model = FaceModel.load(tmp_path / "model.npz")
    assert_array_equal(model.gallery.coordinates, then.gallery[:6])
    assert_array_equal(model.strangers.signatures, then.gallery[:6])
    assert_array_equal(model.faces.images, then.crops[:6])
    with np.load(tmp_path / "model.npz") as members:
        assert [name for name in members if members[name].shape == (6, 128)] == ["gallery_coordinates"]


@pytest.mark.parametrize("version", [3, 4])
def test_a_stored_sface_model_answers_as_it_did(data, version):
    model, then = sface_model(version), recorded("sface", version)
    assert model.info() == then.info
    for answer, expected in zip(model.identify(then.probes, top=2)[:6], then.answers, strict=False):
        assert (answer.status, answer.nearest) == (expected["status"], expected["nearest"])
        assert answer.distance == pytest.approx(expected["distance"], abs=0.03)
        assert answer.box == pytest.approx(expected["box"], abs=3)
    assert_array_equal(model.enroll(then.probes[3:], "Di").gallery.coordinates[:9], then.gallery)


@pytest.mark.parametrize("name", NAMES[:4])
def test_format_1_gets_todays_stranger_rule(name):
    model, probes = FaceModel.load(STORED / f"{name}.model"), recorded(name).probe_crops
    recipe = vars(model._contents.header.recipe).copy()
    fresh = FaceModel.train(model.faces, k=recipe.pop("components"), **recipe)
    rates = [[answer.stranger_rate for answer in each.identify(probes)] for each in (model, fresh)]
    assert_allclose(*rates, rtol=0.11)


@pytest.mark.parametrize("detector", ["yunet", "cascade"])
def test_format_1_photographs_keep_their_framing(data, detector):
    model, then = FaceModel.load(STORED / "photographs.model"), recorded("photographs")
    answers = model.identify(then.probes, detector=detector)
    assert [answer.nearest for answer in answers[:3]] == [expected["nearest"] for expected in then.answers[:6:2]]
    # Format 1 found its faces by the cascade. YuNet can differ from that on one face, but not on average.
    shifts = np.subtract([answer.box for answer in answers], [expected["box"] for expected in then.answers[::2]])
    assert np.abs(shifts.mean(axis=0)).max() <= 3
    alike = [np.corrcoef(a.crop.ravel(), crop.ravel())[0, 1] for a, crop in zip(answers, then.probe_crops, strict=True)]
    assert np.mean(alike) > {"cascade": 0.9, "yunet": 0.75}[detector]


@pytest.mark.parametrize("name", NAMES)
def test_format_1_can_be_changed(name):
    model, then = FaceModel.load(STORED / f"{name}.model"), recorded(name)
    model.remove("synthetic-01").enroll(then.probes[:1], "Ann", detector="cascade")
    assert model.identify(then.probes[:1], detector="cascade")[0].name == "Ann" and "synthetic-01" not in model.people


@pytest.mark.parametrize("detector", ["yunet", "cascade"])
def test_format_1_photographs_are_known_again(data, detector):
    model = FaceModel.load(STORED / "photographs.model")
    for face, photograph in enumerate(runpy.run_path(RECORDER)["training_photographs"]().images):
        changes = model.enroll([photograph], f"synthetic-0{face // 3 + 1}", detector=detector).changes
        assert not changes.added and changes.unchanged == 1
    assert model.enroll([photograph], "Bob", detector=detector).changes.relabelled.total() == 1


def npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


def header_with(contents, change):
    header = json.loads(np.load(io.BytesIO(contents["header"])).tobytes())
    change(header)
    return npy(np.frombuffer(json.dumps(header).encode(), np.uint8))


@pytest.fixture(scope="module")
def spoil(tmp_path_factory):
    """Give the members of a stored model in either format, and a function that writes such members to a file."""
    path = tmp_path_factory.mktemp("damaged") / "model.npz"

    @cache
    def read(name, version):
        source = STORED.with_name(f"format-{version}") / f"{name}.model"
        if version == FORMAT_VERSION:
            FaceModel.load(STORED / f"{name}.model").save(source := path)
        with zipfile.ZipFile(source) as archive:
            return {member.removesuffix(".npy"): archive.read(member) for member in archive.namelist()}

    def write(contents):
        with zipfile.ZipFile(path, "w") as archive:
            for member, content in contents.items():
                if content is not None:
                    archive.writestr(f"{member}.npy", content)
        return path

    return read, write


@pytest.mark.parametrize("version", [1, 2, FORMAT_VERSION])
@pytest.mark.parametrize("name", ["gabor", "small", "fisher"])
def test_every_shortened_array_is_an_error_that_names_the_damage(spoil, name, version):
    read, write = spoil
    for member, content in read(name, version).items():
        unused = (name, member) == ("fisher", "space_part")  # With one basis, format 1 had only zeros there.
        unused |= version == 1 and member.startswith(("likeness", "strangers", "nearest", "pairs"))  # its own rule
        unused |= member.startswith(("face_test", "strangers_face"))  # The face test is now made from the signatures.
        if (array := np.load(io.BytesIO(content))).ndim and array.size and not unused:
            with pytest.raises(ModelError, match="is damaged: "):
                FaceModel.load(write(read(name, version) | {member: npy(array[:-1])}))


def test_the_true_cause_is_named(spoil, cli):
    contents, write = spoil[0]("gabor", 1), spoil[1]
    huge = contents["space_mean"].replace(b"(10240,), }        ", b"(1024000000000,), }")
    for change, words in [
        ({"space_mean": huge}, "space_mean claims the shape"),
        ({"codes": None}, "codes is missing"),
        ({"paths": npy(np.frombuffer(b'["a"]', np.uint8))}, "paths has 1 entries for 105 pictures"),
        ({"header": header_with(contents, lambda header: header["recipe"].update(method="deep"))}, "method 'deep'"),
    ]:
        assert words in cli("identify", write(contents | change), "who.png", status=1).stderr


SPOILERS = [
    lambda array: array.ravel()[: array.size // 2],
    lambda array: array.T,
    lambda array: array[None],
    lambda array: array.astype(str),
    lambda array: array.astype(np.float64),
    lambda array: np.full_like(array, np.nan, float),
    lambda array: array.astype(int) + 1000,
    lambda array: np.zeros(0, array.dtype),
]
VALUES = st.sampled_from([None, -1, 0, 3, 10**12, 1.5, "x", "eigen", [], [1], [3, 3], ["a", "a"], {}])


@pytest.mark.slow
@settings(max_examples=200)
@given(st.sampled_from(["gabor", "small", "fisher"]), st.sampled_from([1, 2, FORMAT_VERSION]), st.data())
def test_a_damaged_model_answers_or_says_so(spoil, name, version, data):
    contents, write = spoil[0](name, version), spoil[1]
    member = data.draw(st.sampled_from([*contents, *["header"] * 12]))

    def change_a_setting(header):
        part = data.draw(st.sampled_from([header, header["recipe"], header["preparation"]]))
        part[data.draw(st.sampled_from(sorted(part)))] = data.draw(VALUES)

    if member == "header":
        content = header_with(contents, change_a_setting)
    else:
        spoiler = data.draw(st.sampled_from([None, *SPOILERS]))
        content = spoiler and npy(spoiler(np.load(io.BytesIO(contents[member]))))
    try:
        model = FaceModel.load(write(contents | {member: content}))
    except ModelError as error:
        assert "model.npz" in str(error) and "--size" not in str(error)
    else:
        probes = recorded(name).probes[:2]
        assert len(model.identify(probes)) == len(model.reconstruct(probes)) == 2
        assert model.verify(*probes).status in ("match", "different", "no_face")
