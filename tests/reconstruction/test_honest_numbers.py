from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

from eigenfaces import FaceModel, figures
from eigenfaces.errors import DataError, EigenfacesWarning


def read(path):
    return np.asarray(Image.open(path))


def test_a_repair_is_scored_only_against_its_original(workspace, cli):
    mask = np.zeros((48, 40), bool)
    mask[18:26] = True
    Image.fromarray(mask).save("mask.png")
    for person in ("synthetic-02", "synthetic-04"):
        Path("damaged", person).mkdir(parents=True)
        Image.fromarray(read(f"faces/{person}/3.png") * ~mask).save(f"damaged/{person}/3.bmp")
    repair = "reconstruct", "model.npz", "damaged", "-o", "out", "--mask", "mask.png", "--format", "json"
    assert all(row["psnr"] is None and "--original" in row["note"] for row in cli(*repair).data)
    for row in cli(*repair, "--original", "faces").data:
        truth = read(row["output"].replace("out", "faces"))
        assert row["psnr"] == pytest.approx(peak_signal_noise_ratio(truth, read(row["output"])))
    Image.new("L", (90, 20)).save("wide.png")
    assert "the original is 90×20" in cli(*repair, "--original", "wide.png", status=1).stdout
    Path("damaged/synthetic-02").rename("damaged/somebody")
    assert "4 originals have the same file name as" in cli(*repair, "--original", "faces", status=1).stderr


def test_a_list_of_k_gets_a_folder_each_and_the_means(workspace, cli):
    words = "reconstruct", "model.npz", "faces/synthetic-01", "-o", "out", "-k", "0,3"
    result = cli(*words, "--format", "json")
    assert [row["components"] for row in result.data] == [0] * 4 + [3] * 4
    assert Path(result.data[-1]["output"]) == Path("out/k3/4.png")
    line = f"Mean of 4 pictures at k = 3: rmse {np.mean([row['rmse'] for row in result.data[4:]]):.2f}"
    assert line in result.stderr and line in cli(*words).stdout


def test_the_training_error_is_the_sum_of_the_dropped_eigenvalues(sample, sample_model):
    test = sample.split("first:4")[1]
    training, probes, dropped = figures.error(sample_model, test).axes[0].lines
    assert training.get_ydata() == pytest.approx(dropped.get_ydata()[training.get_xdata()] * 47 / 48, abs=0.01)
    assert probes.get_ydata()[-1] == pytest.approx(np.mean((sample_model.reconstruct(test) - test.images) ** 2), 1e-4)


@pytest.mark.slow
def test_the_limit_on_eigenfaces_is_named_and_its_remedy_works():
    noise = np.random.default_rng(0).integers(0, 256, (430, 24, 24), np.uint8)
    model = FaceModel.train(noise, method="eigen")
    with pytest.warns(EigenfacesWarning, match=r"99.9% of the variance cannot be reached.*--method eigen -k 1.0"):
        model.reconstruct(noise[0], 0.999)
    with pytest.raises(DataError, match="keeps only 400"):
        model.reconstruct(noise[0], 419)
    assert "keeps only 400" in figures.spectrum(model).get_supxlabel()
    assert len(FaceModel.train(noise, method="eigen", k=1.0).eigenvalues) == 429
