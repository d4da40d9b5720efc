import mer_train.workflow
from mer_prep.pipeline import ending
from mer_prep.pipeline.snakemake_adapter import Pipeline
from mer_prep.pipeline.wiring import Wiring

# The data flow. Each rule's inputs are named after the rules that make them, and `--dry-run --verbose` lists them.
#
#   weights, synthesize -> one rule for each stage -+-> bundle -+-> experiment -> experiment_report, a grid's table
#                                                   |           +-> bundle_report
#                                                   +-> preview -> both reports
#
#   weights -> spot -> events, and then the rules above for the spotted clips
#
# The config says which stage follows which. `pipeline` looks that up, and knows which jobs are due.
pipeline = Pipeline(workflow, config, mer_train.workflow, checkpoints)
RUN = "{params.command} {output:q} {log:q} >{log:q} 2>&1"


wildcard_constraints:
    dataset=r"\w[\w.-]*",
    feature=r"\w[\w.-]*",
    subject=r"[\w.-]+",
    name=r"[\w.-]+",
