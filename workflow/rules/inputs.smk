rule synthesize:
    """Film one synthetic subject."""
    input:
        pipeline.synthesis.inputs,
    output:
        directory("results/{dataset}/raw/{subject}"),
    log:
        "results/logs/{dataset}/raw/{subject}.log",
    benchmark:
        "results/benchmarks/{dataset}/raw/{subject}.tsv"
    wildcard_constraints:
        dataset=pipeline.names("datasets", reader="synthetic"),
    priority: len(STAGES) + 1
    conda:
        pipeline.synthesis.environment
    params:
        command=pipeline.synthesis.command,
    shell:
        "{params.command} >{log:q} 2>&1"


rule weights:
    """Find or download one file of weights, and hash it. The file is no output, which Snakemake could delete."""
    input:
        pipeline.weights.inputs,
    output:
        "results/weights/{weights}.json",
    log:
        "results/logs/weights/{weights}.log",
    benchmark:
        "results/benchmarks/weights/{weights}.tsv"
    localrule: True
    conda:
        pipeline.weights.environment
    params:
        command=pipeline.weights.command,
    shell:
        "{params.command} >{log:q} 2>&1"


rule fetch:
    """Download all the weights that the targets need, and with --use-conda build their environments."""
    input:
        pipeline.fetched,
    localrule: True
