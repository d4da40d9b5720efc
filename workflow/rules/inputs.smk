rendering = Wiring(pipeline, "results/.state/{dataset}/raw/{subject}.done")


rule synthesize:
    """Render the frames of one synthetic subject into results/{dataset}/raw/{subject}."""
    input:
        unpack(rendering.inputs),
    output:
        rendering.output,
    log:
        "results/logs/{dataset}/raw/{subject}.log",
    benchmark:
        "results/benchmarks/{dataset}/raw/{subject}.tsv"
    conda:
        rendering.environment
    threads: rendering.threads
    resources:
        **rendering.resources,
    params:
        command=rendering.command,
    shell:
        RUN


fetching = Wiring(pipeline, "results/.state/weights/{name}.done")


rule weights:
    """Download one file of weights. The file is not declared as an output, because Snakemake could delete it."""
    input:
        unpack(fetching.inputs),
    output:
        fetching.output,
    log:
        "results/logs/weights/{name}.log",
    benchmark:
        "results/benchmarks/weights/{name}.tsv"
    localrule: True
    conda:
        fetching.environment
    threads: fetching.threads
    resources:
        **fetching.resources,
    params:
        command=fetching.command,
    shell:
        RUN


rule fetch:
    """Download all the weights that the targets need, and with --use-conda build their environments."""
    input:
        pipeline.fetched,
    localrule: True
