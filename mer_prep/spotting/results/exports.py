"""A recording's events for other programs: as rows of a manifest, as an ELAN document, and as subtitles."""

import mimetypes
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from mer_prep.datasets.clips import FaceChoice
from mer_prep.face.actions.names import UNIT_TABLE
from mer_prep.spotting.results.stored import Found, Row, clip_name

SPAN = ("onset", "offset", "onset_s", "offset_s")
MANIFEST = ("subject", "clip", "path", "onset", "apex", "offset")
SECONDS = ("onset_s", "apex_s", "offset_s")
EVENT_COLUMNS = (*MANIFEST, *SECONDS, "type", "score", "aus", "recording", "pixels", "motion", "fps", "face")
UNSEEN_COLUMNS = ("recording", *SPAN, "reason")
# A subtitle stays for at least this many seconds, and long enough to read this many letters a second.
SHORTEST_CUE, READING_SPEED = 2.0, 20
SCHEMA = "http://www.mpi.nl/tools/elan/EAFv3.0.xsd"

Span = tuple[float, float, str]  # from and to, in seconds, and a text


def event_rows(recording: Row, found: Found) -> Iterator[Row]:
    """`recording` has its `subject`, `name`, `path` and `fps`."""
    for event in found.events:
        row = recording | event | {"clip": clip_name(recording["name"], event), "recording": recording["name"]}
        row |= {"motion": "; ".join(event["motion"]), "face": _face(event["face"])}
        yield {column: row[column] for column in EVENT_COLUMNS}


def unseen_rows(recording: Row, found: Found) -> Iterator[Row]:
    for span in found.unseen:
        yield {column: (span | {"recording": recording["name"]})[column] for column in UNSEEN_COLUMNS}


def clock(seconds: float) -> str:
    """Such as 01:02:03.450."""
    whole, thousandths = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}.{thousandths:03}"


def subtitles(found: Found) -> str:
    """As SubRip. Cues may overlap, and players then show one above the other, so each is one line."""
    cues = []
    for number, event in enumerate(found.events, 1):
        text = ": ".join([event["type"], *([_units(event)] if event["units"] else event["motion"][:1])])
        start = event["onset_s"] * found.slowed
        end = max(event["offset_s"] * found.slowed, start + max(SHORTEST_CUE, len(text) / READING_SPEED))
        times = f"{clock(start)} --> {clock(end)}".replace(".", ",")
        cues.append(f"{number}\n{times}\n{text}\n\n")
    return "".join(cues)


def elan(path: Path, found: Found) -> bytes:
    """As EAF 3.0. An annotation ends when its last frame does."""
    frame = found.frame_seconds

    def spans(rows: Sequence[Row], texts: Sequence[str]) -> list[Span]:
        return [(row["onset_s"], row["offset_s"] + frame, text) for row, text in zip(rows, texts, strict=True) if text]

    events = found.events
    tiers = {
        "events": spans(events, [event["type"] for event in events]),
        "apexes": [(event["apex_s"], event["apex_s"] + frame, "apex") for event in events],
        "action units": spans(events, [_units(event) for event in events]),
        "motion": spans(events, ["; ".join(event["motion"]) for event in events]),
        "blinks": spans(found.blinks, ["blink"] * len(found.blinks)),
        "unseen": spans(found.unseen, [span["reason"] for span in found.unseen]),
    }
    # The recording's own date, so that the same events always give the same file.
    date = datetime.fromtimestamp(int(path.stat().st_mtime), UTC).isoformat()
    root = Element("ANNOTATION_DOCUMENT", AUTHOR="mer-pipeline", DATE=date, FORMAT="3.0", VERSION="3.0")
    root.set("{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation", SCHEMA)
    header = SubElement(root, "HEADER", TIME_UNITS="milliseconds")
    if path.is_file():
        kind = mimetypes.MimeTypes().guess_type(path.name)[0] or "video/*"
        SubElement(header, "MEDIA_DESCRIPTOR", MEDIA_URL=path.as_uri(), MIME_TYPE=kind)
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(sum(map(len, tiers.values())))
    _add_tiers(root, tiers, 1000 * found.slowed)
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="spotted", TIME_ALIGNABLE="true", GRAPHIC_REFERENCES="false")
    ElementTree.indent(root)
    return ElementTree.tostring(root, "UTF-8", xml_declaration=True)


def _add_tiers(root: Element, tiers: dict[str, list[Span]], second: float) -> None:
    """`second` is the length of a filmed second, in milliseconds of playback."""
    order, slots = SubElement(root, "TIME_ORDER"), list[tuple[int, Element, str]]()
    for name, spans in tiers.items():
        timed = [(round(second * start), round(second * end), text) for start, end, text in spans]
        for number, lane in enumerate(_lanes(timed), 1):
            tier = SubElement(root, "TIER", TIER_ID=name + f" {number}" * (number > 1), LINGUISTIC_TYPE_REF="spotted")
            for start, end, text in lane:
                annotation = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION")
                annotation.set("ANNOTATION_ID", f"a{len(slots) // 2 + 1}")
                SubElement(annotation, "ANNOTATION_VALUE").text = text
                slots += [(start, annotation, "TIME_SLOT_REF1"), (end, annotation, "TIME_SLOT_REF2")]
    for number, (time, annotation, reference) in enumerate(sorted(slots, key=lambda slot: slot[0]), 1):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(time))
        annotation.set(reference, f"ts{number}")


def _lanes(spans: list[tuple[int, int, str]]) -> list[list[tuple[int, int, str]]]:
    """Spread the spans over as many tiers as needed, because ELAN allows no overlap within a tier."""
    lanes: list[list[tuple[int, int, str]]] = [[]]
    for start, end, text in sorted(spans):
        # Rounding can make a span overlap the next by a millisecond.
        if (lane := next((lane for lane in lanes if not lane or lane[-1][1] <= start + 1), None)) is None:
            lanes.append(lane := [])
        start = max(start, lane[-1][1] if lane else 0)
        lane.append((start, max(end, start + 1), text))
    return lanes


def _face(face: FaceChoice | None) -> str | None:
    return face if face is None or isinstance(face, str) else "{:g} {:g}".format(*face)


def _units(event: Row) -> str:
    return ", ".join(f"AU{unit} {UNIT_TABLE[unit].name}" for unit, _ in event["units"])
