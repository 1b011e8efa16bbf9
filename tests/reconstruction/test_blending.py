import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from eigenfaces.reconstruction.blending import filled_smoothly, painted_over


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([(), (3,)]), st.floats(0, 1), st.integers(0, 99))
def test_a_smooth_filling_keeps_what_is_known_and_stays_within_its_range(height, width, channels, share, seed):
    random = np.random.default_rng(seed)
    values, known = random.uniform(50, 200, (height, width, *channels)), random.random((height, width)) < share
    known[-1, -1] = True
    values[~known] = np.nan
    filled = filled_smoothly(values, known)
    assert_allclose(filled[known], values[known], rtol=1e-6)
    assert values[known].min() - 0.01 <= filled.min() and filled.max() <= values[known].max() + 0.01


def test_a_gap_takes_its_light_from_the_picture_and_its_detail_from_the_layer():
    slope = np.tile(np.arange(50, 150), (80, 1))
    gap, spot = np.zeros((2, 80, 100), bool)
    gap[20:60, 25:70], spot[35:45, 40:50] = True, True
    damaged, layer = np.uint8(slope * ~gap), np.uint8(200 + 40 * spot)
    result = painted_over(damaged, gap, gap, layer)
    assert_array_equal(result[~gap], damaged[~gap])
    assert_allclose(result, slope + 40 * spot, atol=2)
