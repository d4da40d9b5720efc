rule bundle:
    """Gather features into a bundle."""
    input:
        pipeline.bundle.inputs,
    output:
        directory("results/bundles/{bundle}"),
    log:
        "results/logs/bundles/{bundle}.log",
    benchmark:
        "results/benchmarks/bundles/{bundle}.tsv"
    conda:
        pipeline.bundle.environment
    params:
        command=pipeline.bundle.command,
    shell:
        "{params.command} >{log:q} 2>&1"


rule experiment:
    """Run mer-train loso on a bundle."""
    input:
        pipeline.experiment.inputs,
    output:
        directory("results/experiments/{experiment}"),
    log:
        "results/logs/experiments/{experiment}.log",
    benchmark:
        "results/benchmarks/experiments/{experiment}.tsv"
    conda:
        pipeline.experiment.environment
    threads: pipeline.experiment.threads
    resources:
        gpu=pipeline.experiment.gpus,
    params:
        command=pipeline.experiment.command,
    shell:
        "{params.command} >{log:q} 2>&1"
