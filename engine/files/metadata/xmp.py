"""An XMP packet as a table of top-level properties. Structures and lists pass through unread."""

from __future__ import annotations

import copy
import itertools
import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from lxml import etree

from upright360.engine.files.metadata.text import as_text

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
    "Device": "http://ns.google.com/photos/dd/1.0/device/",
    "XdmDevice": "http://ns.xdm.org/photos/1.0/device/",
    "GFocus": "http://ns.google.com/photos/1.0/focus/",
    "GAudio": "http://ns.google.com/photos/1.0/audio/",
    "dcterms": "http://purl.org/dc/terms/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "acdsee-rs": "http://ns.acdsee.com/regions/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "MP": "http://ns.microsoft.com/photo/1.2/",
    "upright360": "urn:upright360:xmp/",
}
_PREFIXES = {uri: prefix for prefix, uri in NAMESPACES.items()}
_DEEPEST = 64
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_BARE = re.compile(
    r"(<!\[CDATA\[.*?(?:]]>|$))|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\dA-Fa-f]+);)|<(?=[\s\d=])",
    re.DOTALL,
)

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

    def rewritten(self, edit: Callable[[str, str], str | None]) -> Xmp:
        """Pass the name and text of each value, at any depth, to `edit`. None drops the value."""

        def visit(element: Element) -> Element | None:
            if (text := edit(element.tag, element.text or "")) is None:
                return None
            pairs = ((name, edit(name, value)) for name, value in element.attrib.items())
            result = copy.copy(element)
            result.text, result.attrib = text, {k: v for k, v in pairs if v is not None}
            result[:] = [child for child in map(visit, element) if child is not None]
            return result

        values = {
            name: edit(name, value) if isinstance(value, str) else visit(value)
            for name, value in self.properties.items()
        }
        return Xmp({k: v for k, v in values.items() if v is not None}, self.namespaces)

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


def parse_xmp(packet: bytes, onto: Xmp | None = None, notices: list[str] | None = None) -> Xmp:
    """Read a packet, adding to `onto` if given. One of which nothing is left raises ValueError."""
    onto = onto or Xmp()
    builder = _Builder(dict(onto.namespaces))
    text = _NOT_XML.sub("", as_text(packet, json.detect_encoding(packet)))
    # Writers pad the packet at either end. The parser would recover from a bare & or < by
    # dropping the words around it.
    text = text[text.index("<") : text.rindex(">") + 1]
    text = _BARE.sub(lambda found: found[1] or f"&#{ord(found[0])};", text)
    parser = etree.XMLParser(
        encoding="utf-8", recover=True, resolve_entities=False, huge_tree=True, remove_comments=True
    )
    try:
        tree = etree.fromstring(text.encode(), parser)
    except etree.LxmlError as error:
        raise ValueError(str(error)) from error
    if tree is None or tree.getroottree().docinfo.doctype:
        raise ValueError("XMP has no document type, and its entities could expand without end")
    root = builder.copy(tree)
    properties = dict(onto.properties)
    for description in next(root.iter("rdf:RDF"), ()):
        for name, text in description.attrib.items():
            if ":" in name and not name.startswith(("rdf:", "xml:")):
                properties[name] = text
        for element in description:
            is_simple = len(element) == 0 and not element.attrib and ":" in element.tag
            properties[element.tag] = (element.text or "") if is_simple else element
    if parser.error_log.filter_from_fatals() or builder.has_lost_some:
        if properties == onto.properties:
            raise ValueError("nothing could be recovered")
        if notices is not None:
            notices.append("The XMP is damaged, so only what could be read of it was kept.")
    return Xmp(properties, builder.namespaces)


def _as_value(value: Value | float) -> Value:
    if isinstance(value, float):
        return str(round(value, 4)) if abs(value) >= 1e-4 else "0.0"
    return value if isinstance(value, Element) else _NOT_XML.sub("\ufffd", str(value))


class _Builder:
    """Builds a tree whose names are "prefix:Name", with one prefix for each namespace."""

    def __init__(self, namespaces: dict[str, str]) -> None:
        self.namespaces = namespaces
        self.has_lost_some = False
        self._prefixes = {**{uri: prefix for prefix, uri in namespaces.items()}, **_PREFIXES}
        self._serial = itertools.count(1)

    def copy(self, parsed: etree._Element, depth: int = 0) -> Element:
        if depth > _DEEPEST:
            raise ValueError("nested too deeply")
        element = Element(self._name(parsed.tag, parsed) or "")
        element.text = parsed.text
        for key, value in parsed.items():
            if name := self._name(key, parsed):
                element.set(name, value)
        children = (self.copy(child, depth + 1) for child in parsed.iterchildren(etree.Element))
        element.extend(child for child in children if child.tag)
        return element

    def _name(self, expanded: str, owner: etree._Element) -> str | None:
        """None if its prefix was never declared, and is not one of the usual ones."""
        uri, _, name = expanded.removeprefix("{").rpartition("}")
        prefix, _, local = name.rpartition(":")
        if not local or (prefix and (uri or prefix not in NAMESPACES)):
            self.has_lost_some = True
            return None
        if uri and uri not in self._prefixes:
            free = wanted = next((k for k, v in owner.nsmap.items() if k and v == uri), "")
            while not free or free in NAMESPACES or free in self.namespaces:
                free = f"{wanted or 'ns'}{next(self._serial)}"
            self.namespaces[free], self._prefixes[uri] = uri, free
        return f"{self._prefixes[uri]}:{name}" if uri else name
