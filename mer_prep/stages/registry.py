"""The table of stages."""

from mer_cache._shared.errors import InputError, check_choice
from mer_cache._shared.plugins import is_plugin, load_plugin
from mer_prep.stages.base import Stage

AFFECTS_RESULTS = False

STAGES = {
    "landmarks": "mer_prep.stages.landmarks:Landmarks",
    "crop": "mer_prep.stages.crop:Crop",
    "lwm": "mer_prep.stages.lwm:Lwm",
    "evm": "mer_prep.stages.evm:Evm",
    "apex": "mer_prep.stages.apex:Apex",
    "face": "mer_prep.stages.face:Face",
    "points": "mer_prep.stages.points:Points",
    "magnify": "mer_prep.stages.magnify:Magnify",
    "flow": "mer_prep.stages.flow:Flow",
    "actions": "mer_prep.stages.actions:Actions",
    "sequence": "mer_prep.stages.sequence:FlowSequence",
    "strain": "mer_prep.stages.strain:Strain",
    "volume": "mer_prep.stages.volume:Volume",
    "shape": "mer_prep.stages.shape:Shape",
    "graph": "mer_prep.stages.graph:Graph",
    "regions": "mer_prep.stages.regions:Regions",
}


def find_stage(name: str) -> type[Stage]:
    """The class for a name in the table, or for `module:Name`."""
    if not is_plugin(name):
        check_choice("stage", name, STAGES)
    found = load_plugin(STAGES.get(name, name))
    if not (isinstance(found, type) and issubclass(found, Stage)):
        raise InputError(f"{name} is not a stage. Make it a subclass of mer_prep.Stage.")
    return found


def rule_name(stage: str) -> str:
    """The Snakemake rule of a stage, which for `my.module:Name` is `my_module_Name`."""
    return stage.replace(".", "_").replace(":", "_")
