import numpy as np
from numpy.testing import assert_allclose

from eigenfaces import FaceModel, FaceSpace, evaluate


def test_the_reference_result_on_orl(orl):
    results = evaluate(orl[0], probe=orl[1], method="2dpca", k=[2, 7])
    assert (results[1].components, results[1].metric, results[1].accuracy) == (7, "columns", 0.93)


def test_it_is_the_papers_formulas(sample):
    train, test = sample.split("first:4")
    centred = train.images - train.images.mean(axis=0)
    axes = np.linalg.eigh(np.mean(centred.mT @ centred, axis=0))[1][:, -5:]
    distances = np.linalg.norm((test.images @ axes)[:, None] - train.images @ axes, axis=2).sum(axis=2)
    answers = FaceModel.train(train, method="2dpca", k=5).identify(test)
    assert [answer.nearest_path for answer in answers] == [train.paths[index] for index in distances.argmin(axis=1)]
    assert_allclose([answer.distance for answer in answers], distances.min(axis=1), rtol=1e-4)


def test_a_share_of_the_variance_counts_axes(sample):
    space = FaceSpace("2dpca", 0.9, size=sample.size).fit(sample.vectors)
    assert space.projection_.shares[:-1].sum() < 0.9 <= space.projection_.shares.sum()
    assert space.transform(sample.vectors).shape[1] == len(space.get_feature_names_out()) == 96 * space.n_components_
