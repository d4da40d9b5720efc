filming = pipeline.wire("results/.state/{dataset}/raw/{subject}.done")


rule synthesize:
    """Film one synthetic subject, into results/{dataset}/raw/{subject}."""
    input:
        unpack(filming.inputs),
    output:
        filming.output,
    log:
        "results/logs/{dataset}/raw/{subject}.log",
    benchmark:
        "results/benchmarks/{dataset}/raw/{subject}.tsv"
    conda:
        filming.environment
    threads: filming.threads
    resources:
        **filming.resources,
    params:
        command=filming.command,
    shell:
        RUN


fetching = pipeline.wire("results/.state/weights/{name}.done")


rule weights:
    """Download one file of weights. The file is no output, which Snakemake could delete."""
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
