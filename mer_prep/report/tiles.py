"""What a clip's record of each stage looks like."""

import base64
from collections.abc import Callable, Mapping
from typing import Any

import cv2
import numpy as np

from mer_prep.face.graph import PATCH
from mer_prep.face.scheme import strokes
from mer_prep.geometry.affine import pixel_grid
from mer_prep.report.pictures import Picture, flow_picture, flow_scale, heat, picture, skin_top, stretched

SAMPLED_FRAMES = 10  # among which the one to show of a sequence is chosen
SUMMARY_WIDTH = 48  # of the flow that is kept for its class's mean
GRAPH_SIDE = 128

Stored = Mapping[str, Any]


def onset_tile(image: np.ndarray, landmarks: np.ndarray, number: int) -> Picture:
    return picture(image, lines=strokes(landmarks), dots=landmarks[:, None]) | {"caption": f"frame {number}"}


def _change(before: np.ndarray, after: np.ndarray, caption: str) -> Picture:
    """Motion of a pixel shows only when two pictures take turns."""
    return picture(after) | {"before": picture(before)["jpeg"], "caption": caption}


def _apex(record: Stored) -> Picture:
    return _change(record["onset_face"][()], record["apex_face"][()], f"frame {record['apex'][()]}")


def _frames(record: Stored) -> Picture:
    frames = record["data"]
    first, sampled = frames[0], np.unique(np.linspace(0, len(frames) - 1, SAMPLED_FRAMES).astype(int))
    furthest = max(sampled, key=lambda position: cv2.norm(first, frames[position], cv2.NORM_L1))
    return _change(first, frames[furthest], f"frame {record['frame'][furthest]}")


def _magnify(record: Stored) -> Picture:
    return _change(record["onset_face"][()], record["data"][()], "by MagNet")


def _flow(record: Stored) -> Picture:
    flow, landmarks = record["data"][()], record["landmarks"][()]
    height, width = flow.shape[:2]
    size = (SUMMARY_WIDTH, max(1, round(SUMMARY_WIDTH * height / width)))
    summary = {
        "flow": base64.b64encode(cv2.resize(flow, size, interpolation=cv2.INTER_AREA).astype(np.float16)).decode(),
        "landmarks": ((landmarks + 0.5) * SUMMARY_WIDTH / width - 0.5).astype(float).round(2).tolist(),
    }
    return flow_picture(flow, landmarks, flow_scale(flow, landmarks)) | {"summary": summary}


def read_summary(tile: Picture) -> tuple[np.ndarray, np.ndarray]:
    """A flow tile's small flow, in pixels of the full one, and the landmarks on its grid."""
    flow = np.frombuffer(base64.b64decode(tile["summary"]["flow"]), np.float16)
    return flow.reshape(-1, SUMMARY_WIDTH, 2).astype(np.float32), np.array(tile["summary"]["landmarks"])


def _sequence(record: Stored) -> Picture:
    flows, landmarks = record["data"][()], record["landmarks"][()]
    step = int(np.argmax([cv2.norm(flow, cv2.NORM_L1) for flow in flows]))
    return flow_picture(flows[step], landmarks, flow_scale(flows[step], landmarks)) | {"caption": f"step {step + 1}"}


def _strain(record: Stored) -> Picture:
    strains, landmarks = record["data"][()], record["landmarks"][()]
    strain = strains.reshape(-1, *strains.shape[-2:]).max(axis=0)
    top = skin_top(strain, landmarks)
    return picture(heat(np.minimum(strain, top)), lines=strokes(landmarks)) | {"caption": f"up to {top:.2g}"}


def _volume(record: Stored) -> Picture:
    return picture(heat(record["difference"][()]), lines=strokes(record["landmarks"][()])) | {"caption": "difference"}


def _shape(record: Stored) -> Picture:
    return picture(stretched(record["data"][()])) | {"caption": "by MagNet"}


def _graph(record: Stored) -> Picture:
    """Each node's patch at its place, and the edges between them."""
    positions, patches = record["positions"][()], stretched(record["data"][()])
    low, high = positions.min(axis=0), positions.max(axis=0)
    points = (positions - (low + high) / 2) * 0.8 * GRAPH_SIDE / (high - low).max() + GRAPH_SIDE / 2
    image = np.zeros((GRAPH_SIDE, GRAPH_SIDE), np.uint8)
    pixels = np.rint(points[:, None] + pixel_grid((PATCH, PATCH)).reshape(-1, 2) - PATCH // 2).astype(int)
    image[pixels[..., 1], pixels[..., 0]] = patches
    return picture(image, lines=points[record["edges"][()]], dots=points[:, None]) | {"caption": f"{len(points)} nodes"}


# The stages whose features a report shows, beside the crop.
PAINTERS: dict[str, Callable[[Stored], Picture]] = {
    "lwm": _frames,
    "evm": _frames,
    "apex": _apex,
    "magnify": _magnify,
    "flow": _flow,
    "sequence": _sequence,
    "strain": _strain,
    "volume": _volume,
    "shape": _shape,
    "graph": _graph,
}
