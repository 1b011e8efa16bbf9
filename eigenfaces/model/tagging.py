"""`identify --xmp`: writing the names that a model recognises into XMP sidecars, for photo managers to read.

The regions that we write are called *guesses*, and those that people have made in other programs are called *given*.
A guess never replaces a given region. `sources/regions.py` and `sources/keywords.py` edit the XMP itself.
"""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from eigenfaces.errors import OptionError, OutputError, PictureError, XmpError, counted, inform, warn
from eigenfaces.images.embedded import Embedded, read_embedded
from eigenfaces.images.index import looking_at
from eigenfaces.images.tags import Tags, belongs, orientations_for, read_tags
from eigenfaces.model.identifying import Answer
from eigenfaces.sources import keywords, regions
from eigenfaces.sources.entries import Entry, Sidecar
from eigenfaces.sources.regions import COPIES, GUESSES, MICROSOFT_REGIONS, MWG_REGIONS, Area, Region
from eigenfaces.sources.sidecars import SUFFIX, SidecarFinder, content_of
from eigenfaces.sources.xmp import Packet
from eigenfaces.storage.files import delete_stale_temporaries, replacing
from eigenfaces.storage.paths import version_of, widest_mode

_LISTED_FAULTS = 20
# The fields, apart from keywords, that Immich reads from a shared `a.xmp` only until there is an `a.jpg.xmp`.
_SHARED_FIELDS = (
    *("dc:title", "dc:description", "xmp:Rating", "xmp:Label", "photoshop:DateCreated"),
    *("exif:DateTimeOriginal", "exif:GPSLatitude", "exif:GPSLongitude"),
)
_NOT_INHERITED = (MWG_REGIONS, MICROSOFT_REGIONS, GUESSES, COPIES, "xmpNote:HasExtendedXMP")


class SidecarWriter:
    """Keeps the sidecars of the pictures in some `entries` up to date with the answers for their faces."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        if inside := [entry.path for entry in entries if not isinstance(entry.picture, str)]:
            raise OptionError(
                f"{inside[0]} is not a separate picture file, so --xmp cannot write a sidecar beside it. "
                "If it is in an archive, unpack that first."
            )
        self.failed: list[str] = []  # the pictures whose sidecars could not be written
        self._finder, self._written = SidecarFinder(), set[str]()
        self._pictures = self._faults = 0

    def add(self, entry: Entry, answers: Sequence[Answer]) -> None:
        """Update the sidecar of one `entry`, given the `answers` for all its faces."""
        if answers[0].status == "error" or not os.path.isfile(path := str(entry.picture)):
            return
        self._pictures += 1
        answers = [answer for answer in answers if answer.rank == 1]
        sidecars, has_names = self._finder.of(path), any(answer.name for answer in answers)
        if not (sidecars or has_names):
            return
        update = _Update(entry, answers, sidecars)
        try:
            if update.save():
                self._written.add(update.path)
        except (XmpError, PictureError) as error:
            if has_names:  # Otherwise there was nothing to write.
                self.failed.append(entry.path)
            self._report(f"No face tags were written to {update.path}: {error}.")
        except OutputError as error:
            cause = error.__cause__.strerror if isinstance(error.__cause__, OSError) else error
            self.failed.append(entry.path)
            self._report(f"{update.path} cannot be written: {cause}.")

    def through(self, entries: Iterable[Entry], pictures: Iterable[list[Answer]]) -> Iterator[list[Answer]]:
        """Yield the answers for each of the `pictures`, and update the sidecar of its entry along the way."""
        for answers, entry in zip(pictures, entries, strict=True):
            self.add(entry, answers)
            yield answers
        self.finish()

    def finish(self) -> None:
        """Say what was done."""
        delete_stale_temporaries(self._written)
        if self._faults > _LISTED_FAULTS:
            warn(f"No face tags were written for {self._faults - _LISTED_FAULTS:,} more pictures.")
        if self._written:
            inform(f"Updated the face tags in {counted(len(self._written), 'XMP sidecar')}.")
        elif self._pictures:
            inform("No XMP sidecar was changed.")

    def _report(self, message: str) -> None:
        self._faults += 1
        if self._faults <= _LISTED_FAULTS:
            warn(message)


class _Update:
    """The change to one sidecar, for the picture of an `entry` with these `answers` and existing `sidecars`."""

    def __init__(self, entry: Entry, answers: Sequence[Answer], sidecars: Sequence[Sidecar]) -> None:
        self._entry, self._answers, self._sidecars = entry, answers, sidecars
        # Use the sidecar that the user's photo manager already reads, unless it also belongs to another file.
        self._existing = next((each for each in sidecars if not each.shared_with), None)
        self.path = self._existing.path if self._existing else str(entry.picture) + SUFFIX
        self._version = version_of(self.path) if self._existing else None

    def save(self) -> bool:
        """Write the sidecar if it has to change, and return whether it did."""
        face = self._answers[0].face if self._answers else None
        with looking_at([self._entry], face.kept_by.index if face and face.kept_by else None) as [seen]:
            tags = read_tags(seen, self._sidecars)
        for file, why in tags.faults.items():  # Names that cannot be read could be hidden or contradicted.
            raise XmpError(f"it was left alone, because {why}" if file == self.path else f"in {file}, {why}")
        boxes = [answer.box for answer in self._answers if answer.box]
        given = [each._replace(area=each.area.stored(tags.picture.orientation)) for each in tags.regions(boxes)]
        if not (guesses := self._guesses(tags.picture, given)) and not self._existing:
            return False
        packet = Packet(content_of(self._existing)) if self._existing else self._new_packet()
        before = bytes(packet)
        self._edit(packet, tags, given, guesses)
        if (content := bytes(packet)) == before:
            return False
        self._write(content)
        return True

    def _guesses(self, picture: Embedded, given: Sequence[Region]) -> list[Region]:
        """A region for each recognised face, unless a `given` region covers that face or already has that name."""
        names, guesses = {region.name.casefold() for region in given}, []
        for answer in self._answers:
            name = regions.region_name(answer.name or "")
            area = Area.of(answer.box or (0, 0, *picture.size), picture.size).stored(picture.orientation)
            is_taken = any(area.overlaps(region.area) for region in given if region.kind in regions.LIVING)
            if name and name.casefold() not in names and not is_taken:
                guesses.append(Region(name, area, is_guess=True))
        return guesses

    def _edit(self, packet: Packet, tags: Tags, given: list[Region], guesses: list[Region]) -> None:
        """Put our `guesses` into a `packet`, beside the regions that others have `given` the picture."""
        present, faulty = regions.mwg_regions(packet)
        copied = regions.recorded(packet, COPIES)
        ignored = regions.ignored_areas(packet)
        earlier = [region for _, region in present if region.is_guess]
        theirs = [each for _, each in present if not each.is_guess and not any(map(each.equals, copied))]
        guesses = [each for each in guesses if each.name not in faulty and not any(map(each.area.overlaps, ignored))]
        if box := self._entry.box:  # A manifest has chosen one face, so nothing new is known about the others.
            chosen = Area.of(box, tags.picture.size).stored(tags.picture.orientation)
            guesses += [region for region in earlier if not chosen.overlaps(region.area)]
        # Photo managers show only the sidecar's regions if it has any. So if ours are the first there, the regions from
        # the picture's own file must be copied in too.
        in_sidecar = {region.name for layer in tags.layers if layer.path == self.path for region in layer.regions}
        needs_copies = copied or (guesses and not theirs)
        copies = [region for region in given if needs_copies and region.name not in in_sidecar]
        added = regions.keep_own(packet, COPIES, copies) + regions.keep_own(packet, GUESSES, guesses)
        if added:
            self._require_a_fit(packet, tags, bool(theirs))
        self._edit_keywords(packet, {each.name for each in earlier}, {each.name for each in (*given, *theirs)})

    def _edit_keywords(self, packet: Packet, guessed_before: set[str], given: set[str]) -> None:
        """Make our keywords in a `packet` agree with its guesses. The keywords for `given` names stay."""
        guessed = [region.name for _, region in regions.mwg_regions(packet)[0] if region.is_guess]
        keywords.withdraw_keywords(packet, guessed, given)
        # Only a new name gets a keyword. If an earlier one has none, the user has removed it.
        if new := [name for name in guessed if name not in guessed_before]:
            iptc = self._picture.older.get("dc:subject", [])
            keywords.inherit_keywords(packet, [*self._shared, *self._embedded], iptc)
            keywords.add_keywords(packet, new)

    def _require_a_fit(self, packet: Packet, tags: Tags, has_others: bool) -> None:
        """Make the picture size in a `packet` fit the picture. Raises if that would displace other programs' regions.

        All the regions in a packet share one picture size. `has_others` says whether some of them are not ours.
        """
        applied, picture = regions.applied_size(packet), tags.picture
        fits = orientations_for(applied, picture) == (picture.orientation,)
        if has_others and not fits:
            raise XmpError("it was left alone, because its face tags were made for a picture of another shape")
        if applied is None or not fits:
            regions.set_applied_size(packet, picture.stored_size)

    def _new_packet(self) -> Packet:
        """The start of a new sidecar: a copy of the picture's own tags, which digiKam ignores once it has a sidecar."""
        packet = Packet(self._picture.packets[0]) if self._picture.packets else Packet()
        for field in _NOT_INHERITED:
            packet.discard(field)
        for shared in self._shared:
            for field in _SHARED_FIELDS:
                packet.copy_from(shared, field)
            keywords.merge_keywords(packet, shared)
        for field, texts in self._picture.older.items():
            if field.startswith("dc:") and not packet.text(field):
                packet.add_to(field, texts)
            elif not packet.text(field):
                packet.fill({field: texts[0]})
        return packet

    @cached_property
    def _picture(self) -> Embedded:
        return read_embedded(str(self._entry.picture), self._entry.path)

    @property
    def _embedded(self) -> list[Packet]:
        return list(map(Packet, self._picture.packets))

    @property
    def _shared(self) -> list[Packet]:
        packets = [(each, Packet(content_of(each))) for each in self._sidecars if each.shared_with]
        return [packet for each, packet in packets if belongs(each, packet, self._entry.path, self._picture)]

    def _write(self, content: bytes) -> None:
        if os.path.islink(self.path):
            raise XmpError("it was left alone, because it is a link to a file that other pictures may use")
        with suppress(OSError):  # Replacing a file needs no permission to write to it, so this must be checked.
            if not (os.stat(self.path).st_mode & stat.S_IWUSR and os.access(self.path, os.W_OK)):
                raise OutputError("it is read-only")
        with replacing(self.path, widest=widest_mode([str(self._entry.picture)], self.path)) as file:
            file.write(content)
            file.flush()
            if self._existing:  # It may hold the only copy of the user's work, so it must survive a power cut.
                os.fsync(file.fileno())
            if version_of(self.path) != self._version:
                raise OutputError("another program has just changed it, so run the command again")
