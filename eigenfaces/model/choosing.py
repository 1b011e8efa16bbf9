"""Which method `auto` stands for."""

from dataclasses import replace

from eigenfaces.errors import ResourceError, warn
from eigenfaces.images.faces import Faces
from eigenfaces.images.reading import Reading
from eigenfaces.recognition.methods import AUTO, FOR_PHOTOGRAPHS
from eigenfaces.recognition.recipe import Recipe


def choose_method(
    asked: str | None, recipe: Recipe, faces: Faces, reading: Reading, is_shaped: bool = False
) -> tuple[Recipe, str]:
    """The `recipe` with the method that suits the `faces`, unless another was `asked` for; and why, in words.

    The `reading` may forbid a download, and the space `is_shaped` if it has a background.
    """
    if asked not in (None, AUTO):
        return recipe, "as asked"
    if is_shaped or recipe.components or recipe.lighting != "none" or recipe.drop_first:
        return recipe, "as an option of the face space was given"
    if 2 * faces.cut_from().count(None) >= len(faces):
        return recipe, "as these are ready crops"
    chosen = replace(recipe, method=FOR_PHOTOGRAPHS)
    try:
        chosen.features.require(download=reading.detector != "cascade")  # That option promises to stay offline.
    except ResourceError as error:
        warn(f"{recipe.method} takes the place of {chosen.method}, and will name far fewer, since {error}")
        return recipe, f"as {chosen.method} cannot be had"
    return chosen, "as these are photographs"
