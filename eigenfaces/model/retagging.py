"""Deciding whether a face tag or the model has the newer name for a face.

A model remembers the tag that each face had when it was named. If the tag is different now, the user has changed it
since. If it is the same and the name is not, the user has renamed the person since. File dates could not show this,
because a sidecar also changes with every rating and keyword.

`enrolling.py` asks this module before it applies any statements that come from face tags.
"""

import os
from collections import defaultdict
from collections.abc import Sequence

from eigenfaces.images.faces import Face, Origin
from eigenfaces.model.contents import Contents
from eigenfaces.model.statements import Statement
from eigenfaces.storage.paths import same_file


def following_tags(statements: Sequence[Statement], model: Contents, known: Sequence[Face]) -> list[Statement]:
    """The `statements`, adjusted for what has happened since the `model`, whose faces are `known`, last read the tags.

    A tag that has been changed counts as a name that the user gave, so it can replace the model's name. A tag that
    still has the old name of a renamed person gives that person's new name.
    """
    renamed = _renamed_tags(statements, known)
    people = set(model.header.people)
    result = []
    for statement in statements:
        if statement.tag and statement.remarks.named_by == "unsure":
            if statement.label not in people:
                statement = statement._replace(label=renamed.get(statement.tag, statement.label))
            if _has_changed(statement, model):
                statement = statement._replace(remarks=statement.remarks._replace(named_by="user"))
        result.append(statement)
    return result


def origins_after(statements: Sequence[Statement], known: Sequence[Face], labels: Sequence[str | None]) -> list[Origin]:
    """The origins of the `known` faces, with the tags to remember once the `statements` have given them these `labels`.

    A face that gets a name in any other way forgets its tag, so that no tag can undo that correction.
    """
    tags = [face.origin.tag if face.label == label else "" for face, label in zip(known, labels, strict=True)]
    for statement in statements:
        if not statement.tag:
            continue
        for place in statement.in_model:
            if statement.label == labels[place] and _is_about_original(statement, known[place].origin):
                tags[place] = statement.tag
    return [face.origin._replace(tag=tag) for face, tag in zip(known, tags, strict=True)]


def _renamed_tags(statements: Sequence[Statement], known: Sequence[Face]) -> dict[str, str | None]:
    """The model's name for each tag that the `statements` show to be unchanged on one of the `known` faces."""
    names = defaultdict(set)
    for statement in statements:
        for place in statement.in_model:
            if statement.tag and statement.tag == known[place].origin.tag:
                names[statement.tag].add(known[place].label)
    return {tag: labels.pop() for tag, labels in names.items() if len(labels) == 1}


def _has_changed(statement: Statement, model: Contents) -> bool:
    """Whether the tag in a `statement` has been changed since the `model` named the face by it."""
    origins = [model.origins[place] for place in statement.in_model]
    origins = [origin for origin in origins if origin.tag and _is_about_original(statement, origin)]
    if not origins or any(origin.tag == statement.tag for origin in origins):
        return False
    # A file in another place may be an old backup, so it cannot bring back a name that was taken away.
    is_in_place = any(same_file(origin.full_path, statement.path) for origin in origins)
    return is_in_place or not model.decisions.at(statement.spot).refuses(statement.label or "")


def _is_about_original(statement: Statement, origin: Origin) -> bool:
    """Whether a `statement` is about the file that an `origin` came from, and not a copy, which has its own tags.

    If that file no longer exists, the statement's file is assumed to be the same one after a move.
    """
    return same_file(origin.full_path, statement.path) or not os.path.exists(origin.full_path)
