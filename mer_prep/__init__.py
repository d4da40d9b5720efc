"""From raw micro-expression videos to features: a workflow, and its stages for use on arrays."""

from typing import TYPE_CHECKING

from mer_cache._shared.lazy import lazy_names

if TYPE_CHECKING:
    from mer_cache._shared.errors import InputError as InputError
    from mer_prep.api import Faces as Faces
    from mer_prep.api import align as align
    from mer_prep.api import detect_landmarks as detect_landmarks
    from mer_prep.api import find_apex as find_apex
    from mer_prep.api import open_video as open_video
    from mer_prep.api import spot as spot
    from mer_prep.face.actions.reading import action_units as action_units
    from mer_prep.flow.api import estimate_flow as estimate_flow
    from mer_prep.flow.drawing import draw_flow as draw_flow
    from mer_prep.spotting.comparison import score_events as score_events
    from mer_prep.stages.base import Stage as Stage

AFFECTS_RESULTS = False

__all__, __getattr__ = lazy_names(
    __name__,
    {
        "api": ["Faces", "align", "detect_landmarks", "find_apex", "open_video", "spot"],
        "face.actions.reading": ["action_units"],
        "flow.api": ["estimate_flow"],
        "flow.drawing": ["draw_flow"],
        "spotting.comparison": ["score_events"],
        "stages.base": ["InputError", "Stage"],
    },
)
