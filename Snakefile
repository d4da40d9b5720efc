from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"


rule all:
    input:
        pipeline.outputs,


include: "workflow/rules/inputs.smk"
include: "workflow/rules/spotting.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/results.smk"
include: "workflow/rules/reports.smk"


onstart:
    pipeline.start()


onsuccess:
    ending.succeed(pipeline)


onerror:
    ending.fail(pipeline)
