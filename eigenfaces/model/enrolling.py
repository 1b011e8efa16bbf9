"""`enroll`: changing a model so that it agrees with the names in a source.

`statements.py` first works out what the source says about each face. This module then adds, relabels and removes
faces, and records the names that faces must not get (the refusals of `decisions.py`). Finally `editing.py` trains the
model again.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenfaces.arrays import IntArray
from eigenfaces.errors import DataError, counted, inform, listed, warn
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.faces import Face, Faces, Origin, joined, preparation_of
from eigenfaces.images.reading import Reading
from eigenfaces.model.background import require_others
from eigenfaces.model.contents import Contents
from eigenfaces.model.crowds import with_own_faces
from eigenfaces.model.decisions import Refusal, Spots, forgetting, merge_refusals, renamed, spot_of
from eigenfaces.model.editing import Changes, named_spots, trained_again
from eigenfaces.model.retagging import following_tags, origins_after
from eigenfaces.model.statements import Statement, spots_meant, statements_in
from eigenfaces.sources.entries import Listing, people_among, spelt_as


def enrolled(old: Contents, listing: Listing, cropper: Cropper, strict: bool = False) -> tuple[Contents, Changes]:
    """The `old` model, changed to agree with the names in a `listing`, and what was changed."""
    known, header = old.faces, old.header
    choose = partial(with_own_faces, recipe=header.recipe, known=old.recogniser, people=header.people)
    statements, new = statements_in(listing, known, cropper, choose, strict)
    if new and header.background is not None:
        require_others(old, new, "the people to be enrolled")
    records = _with_spots(known.records(), statements)
    statements = following_tags(statements, old, records)

    edit = _Edit(old, records)
    for about_one_face in _by_face(statements):
        edit.apply(about_one_face)
    edit.warn()

    origins = origins_after(statements, records, edit.labels)
    has_new_origins = origins != old.origins
    if has_new_origins:
        known.attach(face._replace(origin=origin) for face, origin in zip(records, origins, strict=True))
    kept = np.setdiff1d(np.arange(len(known)), edit.leaving)
    faces = _faces_after(edit, known, kept, new)
    if new:
        faces.preparation = replace(header.preparation, framing=preparation_of(new).framing)
    changes = edit.changes()
    refusals = edit.all_refusals(_renamings(changes, known))

    # Training takes time, so it is skipped if the faces and their names are the same as before.
    if changes.added or changes.relabelled or changes.removed:
        return trained_again(old, faces, kept, refusals, enrolled=True), changes
    if refusals != list(old.refusals):
        return old.changed(origins=origins, refusals=refusals, header=replace(header, enrolled=True)), changes
    if has_new_origins:
        return old.changed(origins=origins), changes
    return old, changes


def _faces_after(edit: "_Edit", known: Faces, kept: IntArray, new: Faces | None) -> Faces:
    """The `known` faces at the positions `kept`, followed by the `new` faces that an `edit` adds, with its labels."""
    parts = [(known, kept)]
    if new:
        parts.append((new, np.array(list(edit.added), int)))
    faces = joined(parts)
    faces.labels = [*(edit.labels[place] for place in kept), *edit.added.values()]
    return faces


def _with_spots(known: Sequence[Face], statements: Sequence[Statement]) -> list[Face]:
    """The `known` faces, with the spots that the `statements` have found for those from format 3 or earlier.

    Those formats did not record where a face came from, and a face needs its spot to keep its name in later runs.
    """
    spots = {place: each.spot for each in statements if each.spot.pose for place in each.in_model}
    return [
        face._replace(origin=spots[place]) if place in spots and face.origin == Origin() else face
        for place, face in enumerate(known)
    ]


def with_refusals(model: Contents, listing: Listing, reading: Reading) -> Contents:
    """A newly trained `model`, with the refusals in the `listing` that it was trained on."""
    if not (entries := [entry for entry in listing.entries if entry.remarks.refused or entry.remarks.is_left_out]):
        return model
    cropper = reading.following(model.header.preparation, model.mean_face, every_face=True)
    refusals = [
        Refusal(spot, entry.remarks.refused, entry.remarks.is_left_out) for entry, spot in spots_meant(entries, cropper)
    ]
    return model.changed(refusals=merge_refusals(refusals, named_spots(model.faces)))


class _AboutOneFace(NamedTuple):
    """All the statements about one face, and what the model knew about that face before."""

    statements: Sequence[Statement]
    in_model: tuple[int, ...]  # as in `Statement`
    spots: list[Origin]  # those in the statements and in the model, whose boxes may differ a little
    old_names: set[str]


class _Edit:
    """Collects the changes that statements make to a `model` with these `known` faces. The model is not touched."""

    def __init__(self, model: Contents, known: Sequence[Face]) -> None:
        self._model, self._known = model, known
        self.labels = [face.label for face in known]  # of the known faces, after the changes so far
        self.leaving: list[int] = []  # the positions of the known faces that are to be removed
        self.added: dict[int, str] = {}  # the name of each face that is to be added, by its position among the new ones
        self._refusals: list[Refusal] = []
        self._named: list[tuple[Origin, str]] = []
        self._undone: list[Origin] = []  # the faces whose earlier refusals no longer count
        # These three are explained in `Changes`.
        self._noted = self._unchanged = 0
        self._given_back: list[tuple[str, str]] = []
        # These three are for the warnings.
        self._repeats = self._nameless = 0
        self._overruled: list[str] = []

    def apply(self, statements: Sequence[Statement]) -> None:
        """Do what all the `statements` about one face say.

        A name that the user gave always counts. Any name that the face loses is refused for it from then on.
        """
        face = self._gathered(statements)
        refused_in_source = {name for each in statements for name in each.remarks.refused}
        refused = set(refused_in_source)
        is_left_out = any(each.remarks.is_left_out for each in statements)
        is_cleared = any(each.remarks.is_cleared or each.remarks.is_undone for each in statements)

        name = _one_name([each for each in statements if each.remarks.named_by == "user"], refused)
        if name is None:
            if is_left_out or is_cleared:
                refused |= face.old_names
            self.leaving += [place for place in face.in_model if is_left_out or self.labels[place] in refused]
            name = self._unchecked_name(face, refused, is_left_out)

        if name is not None:
            refused |= face.old_names - {name}
            self._give_name(face, name)
        elif is_cleared and not face.old_names:
            self._nameless += 1

        if any(each.remarks.is_undone for each in statements):  # An undone name was never meant, and is not refused.
            self._undone += face.spots
            refused &= refused_in_source
        if refused or is_left_out:
            self._refuse(face, refused, is_left_out, has_name=bool(name))

    def changes(self) -> Changes:
        """A summary of the changes, for the user."""
        before = [face.label for face in self._known]
        changes = Changes.between(before, self.labels, self.leaving, list(self.added.values()))
        return changes._replace(noted=self._noted, unchanged=self._unchanged, given_back=self._given_back)

    def all_refusals(self, new_names: dict[str, str]) -> list[Refusal]:
        """The model's refusals that still apply, with the `new_names` of renamed people, and the new refusals."""
        earlier = forgetting(self._model.refusals, names=(), faces=self._undone)
        return merge_refusals([*renamed(earlier, new_names), *self._refusals], self._named)

    def _gathered(self, statements: Sequence[Statement]) -> _AboutOneFace:
        in_model = statements[0].in_model
        spots = [each.spot for each in statements] + [spot_of(self._known[place]) for place in in_model]
        old_names = set(people_among(self.labels[place] for place in in_model))
        return _AboutOneFace(statements, in_model, spots, old_names)

    def _unchecked_name(self, face: _AboutOneFace, refused: set[str], is_left_out: bool) -> str | None:
        """The name that a guess, a path or a face tag gives to a `face`, unless the user has said otherwise."""
        acceptable = [each for each in face.statements if self._is_acceptable(each, face.old_names, refused)]
        name = _one_name(acceptable, refused)
        is_leaving = is_left_out or bool(face.old_names & refused)
        return None if is_leaving else name

    def _give_name(self, face: _AboutOneFace, name: str) -> None:
        """Relabel a `face` that is in the model with this `name`, or else add it under that name."""
        paths = [each.path for each in face.statements if each.label == name]
        self._repeats += len(paths) - 1
        if face.old_names == {name}:
            self._unchanged += 1
        earlier = map(self._model.decisions.at, face.spots)
        if any(each.is_left_out or each.refuses(name) for each in earlier):
            self._given_back.append((paths[0], name))
        self._named += [(spot, name) for spot in face.spots]
        for place in face.in_model:
            self.labels[place] = name
        if not face.in_model:
            in_new = next(each.in_new for each in face.statements if each.in_new is not None)
            self.added[in_new] = name

    def _refuse(self, face: _AboutOneFace, names: set[str], is_left_out: bool, has_name: bool) -> None:
        """Record that a `face` must not get these `names`, and whether it is left out."""
        self._refusals += [Refusal(spot, tuple(names), is_left_out) for spot in face.spots]
        earlier = self._model.decisions.at(face.spots[0])
        is_news = bool(names - set(earlier.refused)) or (is_left_out and not earlier.is_left_out)
        if is_news and not face.in_model and not has_name:
            self._noted += 1

    def _is_acceptable(self, statement: Statement, old_names: set[str], refused: set[str]) -> bool:
        """Whether the name in a `statement`, which the user may never have checked, agrees with their decisions.

        If it does not, the reason is kept for a warning.
        """
        if (name := statement.label) is None:
            return False
        earlier = self._model.decisions.at(statement.spot)
        is_guess = statement.remarks.named_by == "model"
        # A refusal of "Ann" also applies to a folder called "ann".
        refused_earlier = {spelt_as(each, {name, *self._model.header.people}) for each in earlier.refused}
        if old_names and name not in old_names:
            objection = f"is already known as {listed(sorted(old_names))}, not {name}"
        elif name in refused or name in refused_earlier:
            objection = f"was taken away from {name}"
        elif (is_guess or statement.tag) and earlier.is_left_out:
            objection = "was left out"
        elif is_guess and name not in self._model.header.people:
            objection = f"is guessed to be {name}, whom the model does not know"
        else:
            return True
        self._overruled.append(f"{statement.path} {objection}")
        return False

    def warn(self) -> None:
        """Tell the user about the statements that changed nothing, or less than they may expect."""
        if named := [now for face, now in zip(self._known, self.labels, strict=True) if now and not face.label]:
            whom = listed(people_among(named))
            warn(f"Gave a name to {counted(len(named), 'face')} that the model already held without one: {whom}.")
        if self._repeats:
            inform(f"Passed over {counted(self._repeats, 'copy', 'copies')} of faces that were given more than once.")
        if self._nameless:
            warn(f"Ignored {counted(self._nameless, 'face')} without a name.")
        if lists := self._refused_lists():
            warn(f"Took '{lists[0]}' in the column `not` for one name. Put each name on its own line of the cell.")
        if self._overruled:
            more = f"; and {len(self._overruled) - 3:,} more" if self._overruled[3:] else ""
            warn(
                f"Ignored {counted(len(self._overruled), 'name')} that may be out of date or meant for another face: "
                f"{'; '.join(self._overruled[:3])}{more}. To change a name, use the naming page, or enroll that "
                "picture with --name, and with --box if it shows several people."
            )

    def _refused_lists(self) -> list[str]:
        """The refused names, such as "Ann, Bob", that are really several known names on one line."""
        known = set(self.labels)
        unknown = {name for refusal in self._refusals for name in refusal.names} - known
        return sorted(name for name in unknown if all(part.strip() in known for part in re.split("[,;]", name)))


def _by_face(statements: Sequence[Statement]) -> list[list[Statement]]:
    """Group the `statements` by the face that they are about."""
    spots = Spots(each.spot for each in statements)
    by_face = defaultdict(list)
    for each in statements:
        # A face that is not in the model is identified by the first statement about its spot.
        by_face[each.in_model or spots.at(each.spot)[0]].append(each)
    return list(by_face.values())


def _one_name(statements: Sequence[Statement], refused: set[str]) -> str | None:
    """The name that the `statements` give to one face, if any. Raises if they give it several.

    Two copies of a picture may disagree because only one was corrected. Then the name that is not `refused` wins.
    """
    paths = {each.label: each.path for each in statements if each.label}
    names = [name for name in paths if name not in refused] or list(paths)
    if len(names) > 1:
        raise DataError(
            "Nothing was changed, because the same face would be under two names: "
            f"{listed([f'{paths[name]} ({name})' for name in names], 3)}. "
            "Give it one name. If you have saved several files of names, enroll them one at a time, the newest last."
        )
    return names[0] if names else None


def _renamings(changes: Changes, known: Faces) -> dict[str, str]:
    """The people who have in effect been renamed: all their `known` faces got one name that is new to the model.

    The result maps each old name to the new one.
    """
    pictures = Counter(known.labels)
    return {
        old: new
        for (old, new), count in changes.relabelled.items()
        if old and new and count == pictures[old] and not pictures[new]
    }
