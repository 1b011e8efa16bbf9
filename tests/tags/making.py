"""Pictures and XMP for the tests of face tags. None of it uses the code that is being tested."""

import warnings
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np
from PIL import Image

from eigenfaces.images.labelling import with_tags
from eigenfaces.sources.listing import list_sources

SIZE = (400, 300)
LEFT, RIGHT, BELOW = (40, 30, 60, 80), (260, 50, 80, 70), (150, 190, 50, 60)
AWKWARD_NAMES = ["Tom & <Jerry>", 'Seán "Red" O\'Neil', "Мария Кюри", "李小龍", "محمد", "]]> &amp; 😀", "A at 1 2 3 4"]
# What turns an upright picture into the stored one, for each EXIF orientation.
STORING = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def stored(image, orientation):
    return image.transpose(STORING[orientation]) if orientation > 1 else image


def stored_area(box, orientation=1, size=SIZE):
    """The centre and size of an upright `box` in the stored picture, found by painting it and turning the pixels."""
    (left, top, width, height), mask = box, Image.new("1", size)
    mask.paste(1, (left, top, left + width, top + height))
    mask = stored(mask, orientation)
    left, top, right, bottom = np.divide(mask.getbbox(), mask.size * 2).tolist()
    return (left + right) / 2, (top + bottom) / 2, right - left, bottom - top


def save(path, xmp=None, orientation=1, image=None, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (exif := Image.Exif())[0x0112] = orientation
    image = stored(image or Image.new("RGB", SIZE, "grey"), orientation)
    image.save(path, exif=exif, **({"xmp": xmp} if xmp else {}), **options)
    return str(path)


def packet(*parts):
    namespaces = {
        "r": "http://www.metadataworkinggroup.com/schemas/regions/",  # Any prefix is allowed.
        "stArea": "http://ns.adobe.com/xmp/sType/Area#",
        "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
        "MP": "http://ns.microsoft.com/photo/1.2/",
        "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
        "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
        "dc": "http://purl.org/dc/elements/1.1/",
        "lr": "http://ns.adobe.com/lightroom/1.0/",
        "xmp": "http://ns.adobe.com/xap/1.0/",
        "photoshop": "http://ns.adobe.com/photoshop/1.0/",
        "other": "urn:other/",
    }
    declared = " ".join(f'xmlns:{prefix}="{address}"' for prefix, address in namespaces.items())
    return (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description rdf:about="" {declared}>{"".join(parts)}</rdf:Description>'
        '</rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()


def region(name, box, kind="Face", orientation=1, size=SIZE):
    x, y, w, h = stored_area(box, orientation, size)
    named = "" if name is None else f"r:Name={quoteattr(name)}"
    area = f'<r:Area stArea:x="{x}" stArea:y="{y}" stArea:w="{w}" stArea:h="{h}" stArea:unit="normalized"/>'
    return f'<rdf:li><rdf:Description {named} r:Type="{kind}">{area}</rdf:Description></rdf:li>'


def mwg(*regions, size=SIZE):
    applied = '<r:AppliedToDimensions stDim:w="{}" stDim:h="{}" stDim:unit="pixel"/>'.format(*size) if size else ""
    listed = f"<r:RegionList><rdf:Bag>{''.join(regions)}</rdf:Bag></r:RegionList>"
    return f'<r:Regions rdf:parseType="Resource">{applied}{listed}</r:Regions>'


def microsoft(**boxes):
    rectangles = {name: ", ".join(map(str, np.divide(box, SIZE * 2))) for name, box in boxes.items()}
    items = "".join(f'<rdf:li MPReg:PersonDisplayName="{n}" MPReg:Rectangle="{r}"/>' for n, r in rectangles.items())
    listed = f"<MPRI:Regions><rdf:Bag>{items}</rdf:Bag></MPRI:Regions>"
    return f'<MP:RegionInfo rdf:parseType="Resource">{listed}</MP:RegionInfo>'


def bag(field, *texts):
    return f"<{field}><rdf:Bag>{''.join(f'<rdf:li>{text}</rdf:li>' for text in texts)}</rdf:Bag></{field}>"


def tags(**boxes):
    return packet(mwg(*(region(name, box) for name, box in boxes.items())))


def learnt(source=".", **options):
    """The label and the box of each entry that `train` would learn from."""
    return [(entry.label, entry.box) for entry in with_tags(list_sources(source, **options), "cascade").entries]


def with_warnings(function, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return function(*arguments, **options), "\n".join(str(each.message) for each in caught)
