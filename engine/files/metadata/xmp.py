"""An XMP packet as a table of top-level properties. Structures and lists pass through unread."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

# A name is written "prefix:Name" throughout, with these prefixes whatever the file calls them.
# Some viewers find the panorama tags by searching for the text `GPano:`.
NAMESPACES = {
    "x": "adobe:ns:meta/",
    "xml": "http://www.w3.org/XML/1998/namespace",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "hdrgm": "http://ns.adobe.com/hdr-gain-map/1.0/",
    "GPano": "http://ns.google.com/photos/1.0/panorama/",
    "GImage": "http://ns.google.com/photos/1.0/image/",
    "GDepth": "http://ns.google.com/photos/1.0/depthmap/",
    "GCamera": "http://ns.google.com/photos/1.0/camera/",
    "GSpherical": "http://ns.google.com/videos/1.0/spherical/",
    "Container": "http://ns.google.com/photos/1.0/container/",
    "Item": "http://ns.google.com/photos/1.0/container/item/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "MP": "http://ns.microsoft.com/photo/1.2/",
    "upright360": "urn:upright360:xmp/",
}
_PREFIXES = {uri: prefix for prefix, uri in NAMESPACES.items()}
_DEEPEST = 64
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

Value = str | Element


@dataclass(frozen=True)
class Xmp:
    properties: Mapping[str, Value] = field(default_factory=dict)
    namespaces: Mapping[str, str] = field(default_factory=dict)
    """Prefix to address, for those not in `NAMESPACES`."""

    def text(self, name: str) -> str | None:
        value = self.properties.get(name)
        return value.strip() if isinstance(value, str) else None

    def number(self, name: str) -> float | None:
        """A decimal, or a fraction as EXIF's properties use."""
        top, _, bottom = (self.text(name) or "").partition("/")
        try:
            value = float(top.replace(",", ".")) / float(bottom or 1)
        except (ValueError, ZeroDivisionError):
            return None
        return value if math.isfinite(value) else None

    def updated(self, values: Mapping[str, Value | float]) -> Xmp:
        texts = {name: _as_value(value) for name, value in values.items()}
        return Xmp({**self.properties, **texts}, self.namespaces)

    def replaced(self, values: Mapping[str, Value | float]) -> Xmp:
        """Change only those that are there."""
        return self.updated({name: values[name] for name in values if name in self.properties})

    def without(self, *starts: str) -> Xmp:
        """Drop the properties whose names start so."""
        return self.only(lambda name: not name.startswith(starts))

    def only(self, keep: Callable[[str], bool]) -> Xmp:
        return Xmp({k: v for k, v in self.properties.items() if keep(k)}, self.namespaces)

    def has(self, *starts: str) -> bool:
        return any(name.startswith(starts) for name in self.properties)

    def to_bytes(self, wrapper: bool = True) -> bytes:
        description = Element("rdf:Description", {"rdf:about": ""})
        for name, value in self.properties.items():
            if isinstance(value, str):
                description.set(name, value)
            else:
                description.append(value)
        names = (name for element in description.iter() for name in (element.tag, *element.attrib))
        known = {**self.namespaces, **NAMESPACES}
        used = {name.partition(":")[0] for name in names if ":" in name} - {"rdf", "xml"}
        declarations = {f"xmlns:{prefix}": known[prefix] for prefix in sorted(used)}
        description.attrib = {"rdf:about": "", **declarations, **description.attrib}
        root = Element("x:xmpmeta", {"xmlns:x": NAMESPACES["x"]})
        ElementTree.SubElement(root, "rdf:RDF", {"xmlns:rdf": NAMESPACES["rdf"]}).append(
            description
        )
        text = ElementTree.tostring(root, "unicode")
        if wrapper:
            text = (
                f'<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>{text}<?xpacket end="w"?>'
            )
        return text.encode()


def parse_xmp(packet: bytes, onto: Xmp | None = None) -> Xmp:
    """Read a packet, adding to `onto` if given. Damage raises ValueError."""
    onto = onto or Xmp()
    builder = _Builder(dict(onto.namespaces))
    parser = ElementTree.XMLParser(target=builder)
    try:
        # Writers pad the packet at either end, but cutting would split UTF-16's characters.
        is_wide = b"\0" in packet[:4]
        parser.feed(packet if is_wide else packet[packet.index(b"<") : packet.rindex(b">") + 1])
        root = parser.close()
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(str(error)) from error
    properties = dict(onto.properties)
    for description in next(root.iter("rdf:RDF"), ()):
        for name, text in description.attrib.items():
            if ":" in name and not name.startswith(("rdf:", "xml:")):
                properties[name] = text
        for element in description:
            element.tail = None
            is_simple = len(element) == 0 and not element.attrib and ":" in element.tag
            properties[element.tag] = (element.text or "") if is_simple else element
    return Xmp(properties, builder.namespaces)


def _as_value(value: Value | float) -> Value:
    if isinstance(value, float):
        return str(round(value, 4)) if abs(value) >= 1e-4 else "0.0"
    return value if isinstance(value, Element) else _NOT_XML.sub("\ufffd", str(value))


class _Builder:
    """Builds a tree whose names are "prefix:Name", with one prefix for each namespace."""

    def __init__(self, namespaces: dict[str, str]) -> None:
        self.namespaces = namespaces
        self._prefixes = {**{uri: prefix for prefix, uri in namespaces.items()}, **_PREFIXES}
        self._tree = ElementTree.TreeBuilder()
        self._depth = 0
        self._serial = itertools.count(1)
        self.data = self._tree.data
        self.close = self._tree.close

    def doctype(self, *_: object) -> None:
        raise ValueError("XMP has no document type, and its entities could expand without end")

    def start_ns(self, prefix: str, uri: str) -> None:
        if not uri or uri in self._prefixes:
            return
        free = prefix
        while not free or free in NAMESPACES or free in self.namespaces:
            free = f"{prefix or 'ns'}{next(self._serial)}"
        self.namespaces[free], self._prefixes[uri] = uri, free

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise ValueError("nested too deeply")
        self._tree.start(self._name(tag), {self._name(k): v for k, v in attributes.items()})

    def end(self, tag: str) -> None:
        self._depth -= 1
        self._tree.end(self._name(tag))

    def _name(self, expanded: str) -> str:
        uri, _, name = expanded.rpartition("}")
        return f"{self._prefixes[uri[1:]]}:{name}" if uri else name
