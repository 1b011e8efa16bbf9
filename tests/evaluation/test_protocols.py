from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenfaces import Faces, evaluate, figures
from eigenfaces.errors import DataError, EigenfacesWarning, OptionError
from eigenfaces.evaluation.folds import Spoiling
from eigenfaces.images.splits import Split, Splitter


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("random:1-3", "random:1 random:2 random:3"),
        ("First: 2, 4, LOO", "first:2 first:4 loo"),
        ("random:10-30:10,50%,0.25", "random:10 random:20 random:30 random:0.5 random:0.25"),
        ("pictures:5,1,3,Pictures: 2-4,first:2", "pictures:1,3,5 pictures:2-4 first:2"),
        ("pictures:1-9:4,2,pictures:1,2,pictures:7", "pictures:1,2,5,9 pictures:1-2 pictures:7"),
    ],
)
def test_lists_of_splits(text, expected):
    assert list(map(str, Split.several(text))) == expected.split()


@pytest.mark.parametrize("text", ["random:9-1", "random:100%", "random:0", "kfold:0.5", "random:1-", "5", "loo,3", ""])
def test_splits_that_make_no_sense(text):
    with pytest.raises(OptionError):
        Split.several(text)


@pytest.mark.parametrize("numbers", ["", "0", "0-3", "5-1", "1,,2", "50%", "1.5", "1-99999"])
def test_picture_numbers_that_make_no_sense(numbers):
    with pytest.raises(OptionError):
        Split.several(f"pictures:{numbers}")


def test_a_share_is_of_each_persons_pictures(sample):
    train, _ = sample[np.r_[0:6, 6:10, 12:14]].split("random:75%")
    assert list(Counter(train.labels).values()) == [5, 3, 1]


def test_a_range_has_a_row_and_a_point_for_each_size(sample):
    with pytest.warns(EigenfacesWarning, match="7 different pictures that random:6 needs"):
        results = evaluate(sample, "random:1-6", method="eigen", k=5)
    assert [(result.split, result.tested) for result in results] == [(f"random:{n}", 12 * (6 - n)) for n in range(1, 6)]
    [axes] = figures.accuracy(results).axes
    assert axes.lines[0].get_xydata().tolist() == [[n, result.accuracy] for n, result in enumerate(results, 1)]
    assert [text.get_text() for text in axes.get_legend().texts] == ["eigen, k = 5"]


def test_legends_say_which_k_they_draw(sample):
    results = evaluate(sample, "first:3", method=["eigen", "fisher"], k=[1, 9])
    assert [text.get_text() for text in figures.cmc(results).axes[0].get_legend().texts] == [
        "eigen, k = 9",
        "fisher, k = 9",
    ]
    assert figures.roc(results).axes[0].get_legend().texts[0].get_text().startswith("eigen, k = 9 (")


def test_conditions_from_the_path_or_from_a_column(workspace, cli):
    paths = sorted(Path("faces").glob("*/*"))
    lines = [f"{path};{path.parent.name};{'odd' if int(path.stem) % 2 else 'even'}" for path in paths]
    Path("set.csv").write_text("\n".join(["File;Person;Light", *lines]))
    options = ["--split", "kfold:2", "--method", "eigen", "-k", 1, "--format", "json"]
    whole, *numbers = cli("evaluate", "faces", "--by", r"(\d+)\.png", *options).data
    _, even, odd = cli("evaluate", "set.csv", "--by", "light", *options).data
    assert [row["condition"] for row in (whole, *numbers, even, odd)] == [None, "1", "2", "3", "4", "even", "odd"]
    assert odd["correct"] == numbers[0]["correct"] + numbers[2]["correct"] == whole["correct"] - even["correct"]
    assert "--by shade finds nothing" in cli("evaluate", "set.csv", "--by", "shade", status=1).stderr
    [by_light] = cli("evaluate", "set.csv", "--labels", "Light", "--groups", "person", *options).data
    assert by_light["tested"] == 16 and by_light["labels"] == "Light"


@pytest.mark.filterwarnings("ignore::eigenfaces.errors.EigenfacesWarning")
@given(st.integers(0, 999), st.sampled_from(["first:1", "random:50%", "kfold:3", "loo"]))
def test_a_group_is_never_on_both_sides(seed, how):
    random = np.random.default_rng(seed)
    pictures, groups = random.integers(0, 250, 40), random.integers(0, 25, 40)
    splitter = Splitter(
        Split.parse(how), random.choice(["a", "b"], 40).tolist(), [bytes([p]) for p in pictures], list(map(str, groups))
    )
    for mask in splitter(random):
        assert mask.any() and not mask.all()
        assert not set(groups[mask]) & set(groups[~mask]) and not set(pictures[mask]) & set(pictures[~mask])


def test_without_groups_a_label_is_learnt_from_the_same_people(data):
    """Whether somebody's number is odd cannot be seen in their face, but they can be recognised."""
    odd = [person % 2 for person in range(40) for _ in range(10)]
    leaky, fair = (evaluate(data / "orl", labels=odd, method="eigen", groups=each)[0] for each in (None, r"s(\d+)/"))
    assert leaky.accuracy > 0.95 and fair.tested == 400
    assert 0.25 < fair.ci_low < 0.55 and fair.ci_high < 0.8


def test_groups_must_be_certain(sample):
    with pytest.raises(DataError, match="finds nothing for 54 pictures"):
        evaluate(sample, groups="synthetic-1")
    with pytest.raises(DataError, match="both have the groups"):
        evaluate(sample[::2], probe=sample[1::2], groups=r"-(\d+)")
    with pytest.raises(OptionError, match="no path for --groups"):
        evaluate(Faces(sample.images, sample.labels), groups="a")


@given(st.sampled_from(["block", "noise"]), st.floats(0.01, 1), st.integers(0, 99))
def test_spoiling_takes_its_share_of_the_pixels(kind, share, seed):
    face = np.full((112, 92), 200, np.uint8)
    Spoiling(kind, share).apply(face, seed)
    assert np.mean(face != 200) == pytest.approx(share, abs=0.01)


def test_only_test_pictures_are_spoilt(sample):
    before, (train, test) = sample.images.copy(), sample.split("first:3")
    clean, spoilt = evaluate(sample, "first:3", method="eigen", spoil=[None, "block:0.4"])
    assert np.array_equal(sample.images, before) and spoilt.accuracy < clean.accuracy
    for face in test.images:
        Spoiling("block", 0.4).apply(face, 0)
    [by_hand] = evaluate(train, probe=test, method="eigen")
    assert [each.nearest for each in spoilt.predictions] == [each.nearest for each in by_hand.predictions]
    with pytest.raises(OptionError, match="block:SHARE"):
        evaluate(sample, spoil="block:30")


@pytest.mark.parametrize("seed", range(4))
def test_copies_do_not_add_to_the_pictures_that_are_trained_on(sample, seed):
    doubled = sample[np.r_[np.arange(len(sample)), 0:72:6, 1]]
    with pytest.warns(EigenfacesWarning, match="Found 13 duplicate pictures.*training pictures are left out"):
        train, test = doubled.split("random:4", seed)
        [result] = evaluate(doubled, "random:4", method="eigen", seed=seed)
    assert np.array_equal(train.images, sample.split("random:4", seed)[0].images)
    assert (result.components, result.tested) == (4 * 12 - 1, len(test))
