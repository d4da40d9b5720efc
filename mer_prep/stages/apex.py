"""The number of the apex frame. The frames at onset and apex are kept with it, for the stages that follow."""

from mer_prep.apex import spot_by_motion
from mer_prep.errors import InputError
from mer_prep.stages.base import Context, Item, Record, Stage


class Apex(Stage):
    axes = ()
    units = "source frame number"
    extras = ("source",)

    def __init__(self, context: Context, method: str) -> None:
        """The method needs no state here: under `motion`, the plan gives no annotated apex."""

    def compute(self, item: Item) -> Record:
        faces, numbers = item.parent["data"], item.parent["frame"][()].tolist()
        annotated = item.given["apex"]
        if annotated is None:
            position = spot_by_motion(faces, item.parent["landmarks"][()])
        elif annotated in numbers:
            position = numbers.index(annotated)
        else:
            raise InputError(f"the apex is frame {annotated}, but the video ends at frame {numbers[-1]}.")
        return {
            "data": numbers[position],
            "source": "motion" if annotated is None else "annotated",
            "onset_face": faces[0],
            "apex_face": faces[position],
            "to_source": item.parent["to_source"][()],
            "landmarks": item.parent["landmarks"][()],
        }
