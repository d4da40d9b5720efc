# Snakemake deletes an output before it runs the job. So each job here replaces its result itself, when the new one is
# complete. The job's output is only a marker.
bundling = Wiring(pipeline, "results/.state/bundles/{name}.done")


rule bundle:
    """Gather `features` into results/bundles/{name}."""
    input:
        unpack(bundling.inputs),
    output:
        bundling.output,
    log:
        "results/logs/bundles/{name}.log",
    benchmark:
        "results/benchmarks/bundles/{name}.tsv"
    conda:
        bundling.environment
    threads: bundling.threads
    resources:
        **bundling.resources,
    params:
        command=bundling.command,
    shell:
        RUN


training = Wiring(pipeline, "results/.state/experiments/{name}.done")


rule experiment:
    """Run mer-train loso on a `bundle`, into results/experiments/{name}."""
    input:
        unpack(training.inputs),
    output:
        training.output,
    log:
        "results/logs/experiments/{name}.log",
    benchmark:
        "results/benchmarks/experiments/{name}.tsv"
    conda:
        training.environment
    threads: training.threads
    resources:
        **training.resources,
    params:
        command=training.command,
    shell:
        RUN


copying = Wiring(pipeline, "results/.state/{dataset}/{feature}/{subject}.h5.done")


rule working_file:
    """Copy one `feature` of one subject out of the store, to results/{dataset}/{feature}/{subject}.h5."""
    input:
        unpack(copying.inputs),
    output:
        copying.output,
    log:
        "results/logs/{dataset}/{feature}/{subject}.h5.log",
    benchmark:
        "results/benchmarks/{dataset}/{feature}/{subject}.h5.tsv"
    localrule: True
    conda:
        copying.environment
    threads: copying.threads
    resources:
        **copying.resources,
    params:
        command=copying.command,
    shell:
        RUN


for path in pipeline.requested:

    rule:
        """Let the user give a result's path as a target."""
        name:
            path
        input:
            pipeline.output_of(path),
        localrule: True
