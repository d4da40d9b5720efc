"""Every flow method on pairs with a known flow."""

from benchmarks.material import Material
from benchmarks.measuring import Table, length, timed
from benchmarks.pairs import PEAKS, known_pairs
from benchmarks.peers import TVL1, flow_methods

WHOLE, MOVING, BRIGHTER = "whole crop, px", "where it moves, px", "whole crop, 3% brighter, px"


def run(material: Material) -> None:
    methods = flow_methods(material.weights)
    table, kinds = Table("Flow at 256×256 with a still head"), Table("Error where it moves, px, by the kind of pair")
    agreement = Table(f"tvl1's mean distance from {TVL1}")
    for pair in known_pairs(material):
        size, flows = length(pair.flow), {}
        moving = size > 0.3 * size.max()
        kind = ["lips part" if pair.lips_part else "smooth", f"noise {pair.noise}", f"{pair.peak} px"]
        for name, method in methods.items():
            flows[name], ms = timed(method, pair.first, pair.second)
            error, lit = length(flows[name] - pair.flow), length(method(pair.first, pair.brighter) - pair.flow)
            table.add(name, {WHOLE: error.mean(), MOVING: error[moving].mean(), BRIGHTER: lit.mean(), "ms": ms})
            kinds.add(name, dict.fromkeys(kind[::-1], error[moving].mean()))
        distance = length(flows["tvl1"] - flows[TVL1]).mean()
        agreement.add("tvl1", {"px": distance, "worst pair, px": distance})
    for name, cells in kinds.cells.items():
        kinds.cells[name] = {f"{peak} px": cells[f"{peak} px"] for peak in PEAKS} | dict(sorted(cells.items()))
    table.show()
    kinds.show()
    agreement.show()
