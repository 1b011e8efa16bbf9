"""From faces to one description each. Everything above this step works on those, and never on pixels."""

from functools import partial
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import Array
from eigenfaces.blocks import MappedRows, Rows, ordered_map, spans
from eigenfaces.images.faces import Faces
from eigenfaces.recognition.features import FACES_AT_ONCE, kept_if_small
from eigenfaces.recognition.recipe import Recipe
from eigenfaces.recognition.rule import StrangerRule
from eigenfaces.recognition.subspaces import Projection


class Descriptions(NamedTuple):
    """All that a method needs to know of m faces."""

    vectors: Rows  # (m, n) their features or, once there is a space, their coordinates
    signatures: Array  # (m, s) what the stranger rule looks at


def describe(recipe: Recipe, faces: Faces) -> Descriptions:
    """The features and signatures of `faces`, by `recipe`. Features too large to keep are computed when read."""
    inputs, rule = recipe.steps.input.of(faces), recipe.steps.strangers
    features, looked_at = kept_if_small(recipe.features.rows(inputs)), rule.looks_at(recipe.features)
    return Descriptions(features, sign(rule, features if looked_at == recipe.features else looked_at.rows(inputs)))


def describe_in(projection: Projection | None, recipe: Recipe, faces: Faces) -> Descriptions:
    """The coordinates of `faces` in a `projection`, or none without one, and their signatures. No features are kept."""
    inputs = recipe.steps.input.of(faces)
    blocks = [inputs[part] for part in spans(len(faces), FACES_AT_ONCE)]
    described = ordered_map(partial(_describe_block, projection, recipe), blocks, "Features" * (len(blocks) > 1))
    return Descriptions(*map(np.concatenate, zip(*described, strict=True)))


def sign(rule: StrangerRule, features: Rows) -> Array:
    """The (m, s) signatures that a `rule` makes from (m, n) `features`, a block at a time."""
    empty = rule.signatures(np.zeros((0, features.shape[1]), np.float32))
    return np.asarray(MappedRows(rule.signatures, features, empty.shape[1], empty.dtype, stage="Preparing"))


def _describe_block(projection: Projection | None, recipe: Recipe, block: Rows) -> tuple[Array, Array]:
    inputs, rule = np.asarray(block), recipe.steps.strangers
    looked_at = rule.looks_at(recipe.features)
    signatures = rule.signatures(features := looked_at(inputs))
    if projection is None:
        return features[:, :0].copy(), signatures
    return projection(features if looked_at == recipe.features else recipe.features(inputs)), signatures
