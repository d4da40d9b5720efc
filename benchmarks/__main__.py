"""Run benchmarks, and print their tables in Markdown."""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.material import Material
from mer_cache._shared.weights import DEFAULT_FOLDER

# Each module has `run(material)`.
USUAL = ["flow", "real_flow", "heads", "real_turns", "raw_to_flow", "apex", "magnet", "workflow", "stages"]
ON_REQUEST = ["scale", "long_video", "papers", "report", "findings", "default_model", "spotting", "gpu"]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument(
    "names", nargs="*", help=f"any of {', '.join(USUAL + ON_REQUEST)}; by default those up to {USUAL[-1]}"
)
parser.add_argument(
    "--videos", type=Path, help="a folder of videos of real faces, which are added to the synthetic faces"
)
parser.add_argument("--weights", type=Path, default=DEFAULT_FOLDER, help="with raft_small and magnet as .safetensors")
parser.add_argument("--head", type=Path, help="ICT-FaceKit's head as an .npz file, as benchmarks/scanned.py describes")
parser.add_argument("--still", type=Path, help="a real video of someone who sits still, to which events are added")
parser.add_argument("--seed", type=int, default=100)
args = parser.parse_args()
if unknown := set(args.names) - {*USUAL, *ON_REQUEST}:
    parser.error(f"there is no benchmark {', '.join(unknown)}")
material = Material(args.videos, args.weights.absolute(), args.seed, args.head, args.still)
for name in args.names or USUAL:
    import_module(f"benchmarks.{name}").run(material)
