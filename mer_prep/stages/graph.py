"""Graph nodes: patches of the shape representation, at the apex's landmarks."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mer_prep.stages.base import Item, QuickStage, Record, Size

PREVIEW_SIDE = 128


class Graph(QuickStage):
    inputs = {"shape": "shape"}
    gives = ("graph",)
    axes = ("node", "patch")
    units = "values of MagNet's shape representation from 0 to 1, in flattened 7×7 patches"
    extras = ("node_names", "edges", "positions", "to_source", "apex", "apex_source")

    def output_size(self, parent: Size) -> Size:
        return Size(views=parent.views, each=8_000, stored=12_000)

    def compute(self, item: Item) -> Record:
        from mer_prep.face.graph import EDGES, NODES, node_features
        from mer_prep.face.scheme import landmark_name

        positions = item.parent["apex_landmarks"][NODES]
        layout = {"node_names": [landmark_name(node) for node in NODES], "edges": EDGES}
        return {"data": node_features(item.parent["data"], positions), "positions": positions} | layout

    def preview(self, record: Mapping[str, Any]) -> Any:
        """Each node's patch at its place, and the edges between them."""
        from mer_prep.face.graph import PATCH
        from mer_prep.geometry.affine import pixel_grid
        from mer_prep.report.pictures import picture, stretched

        positions = record["positions"]
        low, high = positions.min(axis=0), positions.max(axis=0)
        points = (positions - (low + high) / 2) * 0.8 * PREVIEW_SIDE / (high - low).max() + PREVIEW_SIDE / 2
        image = np.zeros((PREVIEW_SIDE, PREVIEW_SIDE), np.uint8)
        pixels = np.rint(points[:, None] + pixel_grid((PATCH, PATCH)).reshape(-1, 2) - PATCH // 2).astype(int)
        image[pixels[..., 1], pixels[..., 0]] = stretched(record["data"])
        return picture(image, lines=points[record["edges"]], dots=points[:, None]) | {"caption": f"{len(points)} nodes"}
