"""Making a model agree with a list of names: faces are added, relabelled and taken out, and refusals are noted."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from eigenfaces.errors import DataError, counted, inform, listed, warn
from eigenfaces.images.cropping import Cropper
from eigenfaces.images.faces import Face, Faces, Origin, joined, preparation_of
from eigenfaces.images.reading import Reading
from eigenfaces.model.background import require_others
from eigenfaces.model.contents import Contents
from eigenfaces.model.crowds import with_own_faces
from eigenfaces.model.decisions import Refusal, Spots, forgetting, renamed, settled, spot_of
from eigenfaces.model.editing import Changes, named_spots, trained_again
from eigenfaces.model.retagging import following_tags, origins_after
from eigenfaces.model.statements import Statement, spots_meant, statements_in
from eigenfaces.sources.entries import Listing, people_among


def enrolled(old: Contents, listing: Listing, cropper: Cropper, strict: bool = False) -> tuple[Contents, Changes]:
    """The `old` model, changed to agree with the names in a `listing`, and what was changed."""
    known, header = old.faces, old.header
    choose = partial(with_own_faces, recipe=header.recipe, known=old.recogniser, people=header.people)
    statements, new = statements_in(listing, known, cropper, choose, strict)
    if new and header.background is not None:
        require_others(old, new, "the people to be enrolled")
    records = _with_spots(known.records(), statements)
    statements, edit = following_tags(statements, old, records), _Edit(old, records)
    for about_one_face in _by_face(statements):
        edit.apply(about_one_face)
    edit.warn()
    origins = origins_after(statements, records, edit.labels)
    if has_new_origins := origins != old.origins:
        known.attach(face._replace(origin=origin) for face, origin in zip(records, origins, strict=True))
    kept = np.setdiff1d(np.arange(len(known)), edit.leaving)
    faces = joined([(known, kept), *([(new, np.array(list(edit.added), int))] if new else [])])
    faces.labels = [*(edit.labels[place] for place in kept), *edit.added.values()]
    if new:
        faces.preparation = replace(header.preparation, framing=preparation_of(new).framing)
    changes = Changes.between(known.labels, edit.labels, edit.leaving, list(edit.added.values()))
    earlier = renamed(forgetting(old.refusals, (), edit.undone), _renamings(changes, known))
    refusals = settled([*earlier, *edit.refusals], edit.named)
    changes = changes._replace(noted=edit.noted, unchanged=edit.unchanged, given_back=edit.given_back)
    if changes.added or changes.relabelled or changes.removed:
        return trained_again(old, faces, kept, refusals, enrolled=True), changes
    if refusals != list(old.refusals):
        return old.changed(origins=origins, refusals=refusals, header=replace(header, enrolled=True)), changes
    return old.changed(origins=origins) if has_new_origins else old, changes


def _with_spots(known: Sequence[Face], statements: Sequence[Statement]) -> list[Face]:
    """The `known` faces, with the spots that the `statements` have found for those from format 3 or earlier.

    Those formats did not record where a face came from, and a face needs its spot to keep its name in later runs.
    """
    spots = {place: each.spot for each in statements if each.spot.pose for place in each.held}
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
    return model.changed(refusals=settled(refusals, named_spots(model.faces)))


class _Edit:
    """The changes to a `model`, whose faces are `known`, that the statements so far ask for."""

    def __init__(self, model: Contents, known: Sequence[Face]) -> None:
        self._model, self._known = model, known
        self.labels = [face.label for face in known]
        self.leaving: list[int] = []
        self.added: dict[int, str] = {}  # the name for each of the faces that were read and are to be added
        self.refusals: list[Refusal] = []
        self.named: list[tuple[Origin, str]] = []
        self.undone: list[Origin] = []  # the faces whose earlier refusals no longer count
        self.noted = 0  # the faces that are not enrolled, and about which something new was said
        self.unchanged = 0  # the faces that keep the name that they are given
        self.given_back: list[tuple[str, str]] = []  # the path and name of the faces whose correction is undone
        self._repeats = self._nameless = 0
        self._overruled: list[str] = []

    def apply(self, statements: Sequence[Statement]) -> None:
        """Do what all the `statements` about one face say.

        A name that the user gave always counts. Without one, the face leaves the model if it was left out or its name
        was taken away, and a name from a guess, a path or a tag counts only if nothing speaks against it. Any name that
        the face loses is refused for it from then on.
        """
        held = statements[0].held
        spots = [*(each.spot for each in statements), *(spot_of(self._known[place]) for place in held)]
        had = set(people_among(self.labels[place] for place in held))
        refused = {name for each in statements for name in each.remarks.refused}
        is_left_out = any(each.remarks.is_left_out for each in statements)
        is_cleared = any(each.remarks.is_cleared or each.remarks.is_undone for each in statements)
        name = _one_name([each for each in statements if each.remarks.named_by == "user"], refused)
        if name is None:
            refused |= had if is_left_out or is_cleared else set()
            self.leaving += [place for place in held if is_left_out or self.labels[place] in refused]
            name = _one_name([each for each in statements if self._may_stand(each, had, refused)], refused)
            name = None if is_left_out or had & refused else name
            self._nameless += is_cleared and not had and name is None
        if name is not None:
            refused |= had - {name}
            paths = [each.path for each in statements if each.label == name]
            self._repeats += len(paths) - 1
            self.unchanged += had == {name}
            decided = map(self._model.decisions.at, spots)
            if any(each.is_left_out or name.casefold() in map(str.casefold, each.refused) for each in decided):
                self.given_back.append((paths[0], name))
            self.named += [(spot, name) for spot in spots]
            for place in held:
                self.labels[place] = name
            if not held:
                self.added[next(each.read for each in statements if each.read is not None)] = name
        if any(each.remarks.is_undone for each in statements):  # An undone name was never meant, and is not refused.
            self.undone += spots
            refused &= {name for each in statements for name in each.remarks.refused}
        if refused or is_left_out:
            self.refusals += [Refusal(spot, tuple(refused), is_left_out) for spot in spots]
            earlier = self._model.decisions.at(spots[0])
            is_news = bool(refused - set(earlier.refused)) or (is_left_out and not earlier.is_left_out)
            self.noted += is_news and not (held or name)

    def _may_stand(self, statement: Statement, had: set[str], refused: set[str]) -> bool:
        """Whether a name that the user may never have checked agrees with everything that they did say."""
        if (name := statement.label) is None:
            return False
        earlier, is_guess = self._model.decisions.at(statement.spot), statement.remarks.named_by == "model"
        if had and name not in had:
            objection = f"is already known as {listed(sorted(had))}, not {name}"
        elif name in refused or name in earlier.refused:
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
        refused = {name for refusal in self.refusals for name in refusal.names} - {*self.labels}
        if lists := sorted(name for name in refused if {*map(str.strip, re.split("[,;]", name))} <= {*self.labels}):
            warn(f"Took '{lists[0]}' in the column `not` for one name. Put each name on its own line of the cell.")
        if self._overruled:
            more = f"; and {len(self._overruled) - 3:,} more" if self._overruled[3:] else ""
            warn(
                f"Ignored {counted(len(self._overruled), 'name')} that may be out of date or meant for another face: "
                f"{'; '.join(self._overruled[:3])}{more}. To change a name, use the naming page, or enroll that "
                "picture with --name, and with --box if it shows several people."
            )


def _by_face(statements: Sequence[Statement]) -> list[list[Statement]]:
    spots, by_face = Spots(each.spot for each in statements), defaultdict(list)
    for each in statements:
        by_face[each.held or spots.at(each.spot)[0]].append(each)
    return list(by_face.values())


def _one_name(statements: Sequence[Statement], refused: set[str]) -> str | None:
    """The name that the `statements` give one face. If a copy of its picture was corrected, the correction counts."""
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
    """The new name of each person all of whose `known` faces were given one name that is new to the model."""
    pictures = Counter(known.labels)
    return {
        old: new
        for (old, new), count in changes.relabelled.items()
        if old and new and count == pictures[old] and not pictures[new]
    }
