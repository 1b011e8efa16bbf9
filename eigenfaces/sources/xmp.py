"""Reading and editing an XMP packet, the XML document in which photo managers keep what they know about a picture.

XMP is a form of RDF, which can spell one value in several ways. A simple field may be an attribute or an element, and
the fields of a structure may or may not be wrapped in an `rdf:Description`. `Node` hides those differences.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from typing import Any

from eigenfaces.errors import XmpError

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "MP": "http://ns.microsoft.com/photo/1.2/",
    "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "eigenfaces": "urn:eigenfaces:xmp/1.0/",
}
# A sidecar usually has a few kilobytes, but the masks of a raw converter can take megabytes.
LARGEST_PACKET = 16 * 2**20
_MOST_MARKUP = 200_000  # tags and attributes, each of which takes a few hundred bytes of memory
_MOST_DESCRIPTIONS = 200  # of one structure; ExifTool writes one for each namespace
_TOO_LARGE = "it is far larger than any photo manager writes"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# The kind of list that a field must have, unless it is a bag. An `rdf:Alt` holds one text in several languages.
_LIST_KINDS = {
    **dict.fromkeys(("dc:creator", "digiKam:TagsList"), "rdf:Seq"),
    **dict.fromkeys(("dc:title", "dc:description", "dc:rights"), "rdf:Alt"),
}
_EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/">\n <rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"/>\n</x:xmpmeta>'.encode()


def _tag(name: str) -> str:
    """A `name` such as dc:subject, as lxml spells it. A file may use any prefix for the same namespace."""
    prefix, _, local = name.partition(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


_DESCRIPTION, _ABOUT, _ITEM, _PARSE_TYPE = map(_tag, ("rdf:Description", "rdf:about", "rdf:li", "rdf:parseType"))
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


def writable(text: str) -> str:
    """The `text` with a replacement for each control character, which XML has no way to write."""
    return _NOT_IN_XML.sub("\ufffd", text)


class Node:
    """A value in a packet: a text, a list, or a structure with named fields. A missing value acts as an empty one."""

    def __init__(self, element: Any = None) -> None:
        self._element = element

    def __bool__(self) -> bool:
        return self._element is not None

    def __getitem__(self, name: str) -> "Node":
        """The field with this `name`, if it is an element."""
        return Node(next((each for holder in self._holders() for each in holder.iterchildren(_tag(name))), None))

    def text(self, name: str = "") -> str:
        """The text of the field with this `name`, or of this value itself. For a list, it is that of the first item."""
        if name:
            attributes = (holder.get(_tag(name)) for holder in self._holders())
            return next(filter(None, attributes), "").strip() or self[name].text()
        return "" if self._element is None else next(filter(None, map(str.strip, self._element.itertext())), "")

    def items(self) -> list["Node"]:
        """The items of this list."""
        return [] if self._element is None else [Node(each) for each in self._element.iterfind(f"*/{_ITEM}")]

    def texts(self) -> list[str]:
        """The texts in this list. Some programs write a single text in place of a list."""
        return [text for item in self.items() or [self] if (text := item.text())]

    def ensure(self, name: str) -> "Node":
        """The field with this `name`, which is added if it is missing."""
        return self[name] or Node(_add_child(self._holder(), name))

    def fill(self, fields: Mapping[str, Any]) -> None:
        """Set the `fields` of this structure. Each value is a text, or a mapping for another structure."""
        for name, value in fields.items():
            self.discard(name)
            if isinstance(value, Mapping):
                self.ensure(name).fill(value)
            else:
                self.ensure(name)._element.text = writable(value)

    def append(self, text: str | None = None, *, before: "Node | None" = None, kind: str = "rdf:Bag") -> "Node":
        """Add an item to this list, at the end or `before` another. If the list is new, it is of this `kind`."""
        if (container := self._element.find("*")) is None:
            lone_text, self._element.text = self.text(), None
            container = _add_child(self._element, kind)
            if lone_text:
                self.append(lone_text)
        item = _add_child(container, "rdf:li")
        item.text = text and writable(text)
        if kind == "rdf:Alt":
            item.set(_LANGUAGE, "x-default")
        if before:
            _detach(item)
            item.tail = _indent(container, 1)
            before._element.addprevious(item)
        return Node(item)

    def remove(self) -> None:
        """Take this item out of its list."""
        _detach(self._element)

    def discard(self, name: str) -> None:
        """Remove the field with this `name`, if there is one."""
        for holder in self._holders():
            holder.attrib.pop(_tag(name), None)
            for child in list(holder.iterchildren(_tag(name))):
                _detach(child)

    def _holders(self) -> list[Any]:
        """The elements that may hold this structure's fields: its own, and any `rdf:Description` directly in it."""
        holders = [] if self._element is None else [self._element, *self._element.iterchildren(_DESCRIPTION)]
        if len(holders) > _MOST_DESCRIPTIONS:
            raise XmpError(_TOO_LARGE)
        return holders

    def _holder(self) -> Any:
        """The element to which a new field is added."""
        if (description := self._element.find(_DESCRIPTION)) is not None:
            return description
        self._element.set(_PARSE_TYPE, "Resource")
        return self._element


class Packet(Node):
    """A whole packet, parsed from its `content`. Whatever is not edited is kept, including unknown fields.

    Raises `XmpError` if the content is damaged, or if it could take much time or memory.
    """

    def __init__(self, content: bytes = _EMPTY) -> None:
        from lxml import etree

        if len(content) > LARGEST_PACKET or content.count(b"<") + content.count(b"=") > _MOST_MARKUP:
            raise XmpError(_TOO_LARGE)
        # XMP is in UTF-8, unless zero bytes show that it is in UTF-16 or UTF-32. Other encodings could hide markup.
        encoding = None if b"\0" in content[:4] else "utf-8"
        content = content.strip(b"\0 \t\r\n") if encoding else content
        # The parser also refuses more than 256 levels of nesting.
        parser = etree.XMLParser(
            encoding=encoding, resolve_entities=False, load_dtd=False, no_network=True, huge_tree=False
        )
        try:
            self._tree = etree.fromstring(content, parser).getroottree()
        except etree.XMLSyntaxError as error:
            raise XmpError(f"it is not valid XML, at line {error.lineno or 1}") from error
        if self._tree.docinfo.doctype:
            raise XmpError("it has a DOCTYPE, which XMP does not allow")
        super().__init__(next(self._tree.iter(_tag("rdf:RDF")), None))
        if not self:
            raise XmpError("it is XML, but not XMP")

    def __bytes__(self) -> bytes:
        from lxml import etree

        return etree.tostring(self._tree, encoding="utf-8") + b"\n"

    def copy_from(self, other: "Packet", name: str) -> None:
        """Take over the field with this `name` from an `other` packet, if it has one."""
        if field := other[name]:
            self.discard(name)
            placeholder, copied = self.ensure(name)._element, deepcopy(field._element)
            copied.tail = placeholder.tail
            placeholder.getparent().replace(placeholder, copied)
        elif text := other.text(name):
            self.fill({name: text})

    def add_to(self, name: str, texts: Sequence[str]) -> None:
        """Add some `texts` to the list with this `name`, which is created if necessary."""
        field = self.ensure(name) if texts else Node()
        for text in texts:
            field.append(text, kind=_LIST_KINDS.get(name, "rdf:Bag"))

    def remove_from(self, name: str, texts: Collection[str]) -> None:
        """Remove some `texts` from the list with this `name`. If that leaves the list empty, remove the list too."""
        found = {text: item for item in self[name].items() if (text := item.text()) in texts} if texts else {}
        for item in found.values():
            item.remove()
        if found and not self[name].items():
            self.discard(name)

    def _holder(self) -> Any:
        if (description := self._element.find(_DESCRIPTION)) is None:
            description = _add_child(self._element, "rdf:Description")
            description.set(_ABOUT, "")
        return description


def _add_child(parent: Any, name: str) -> Any:
    """A new element with this `name`, on a line of its own at the end of `parent`."""
    from lxml import etree

    prefix = name.partition(":")[0]
    # A structure declares the namespaces of its fields, so that they need not be repeated on every line.
    prefixes = [prefix, *(["stArea", "stDim"] if name == "mwg-rs:Regions" else [])]
    _set_last_space(parent, _indent(parent, 1))
    child = etree.SubElement(parent, _tag(name), nsmap={each: NAMESPACES[each] for each in prefixes})
    child.tail = _indent(parent)
    return child


def _detach(element: Any) -> None:
    parent, was_last = element.getparent(), element.getnext() is None
    parent.remove(element)
    if was_last:
        _set_last_space(parent, _indent(parent))


def _set_last_space(parent: Any, space: str) -> None:
    """Replace the white space before the end tag of `parent`."""
    if (last := next(parent.iterchildren(reversed=True), None)) is None:
        parent.text = (parent.text or "").rstrip() + space
    else:
        last.tail = (last.tail or "").rstrip() + space


def _indent(element: Any, deeper: int = 0) -> str:
    return "\n" + " " * (len(list(element.iterancestors())) + deeper)
