"""Graph nodes: patches of the shape representation, at the apex's landmarks."""

from mer_prep.face.graph import EDGES, NODES, node_features
from mer_prep.face.scheme import landmark_name
from mer_prep.stages.base import Context, Item, Record, Stage


class Graph(Stage):
    axes = ("node", "patch")
    units = "as the shape representation; a patch is 7 rows of 7"
    extras = ("node_names", "edges", "positions", "to_source", "apex", "apex_source")

    def __init__(self, context: Context) -> None:
        self.layout = {"node_names": [landmark_name(node) for node in NODES], "edges": EDGES}

    def compute(self, item: Item) -> Record:
        positions = item.parent["apex_landmarks"][()][NODES]
        return {"data": node_features(item.parent["data"][()], positions), "positions": positions} | self.layout
