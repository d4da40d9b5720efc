spotting = Wiring(pipeline, "results/.store/spot/{digest}/found.jsonl")


rule spot:
    """Find the events in one long recording, and detect their action units."""
    input:
        unpack(spotting.inputs),
    output:
        spotting.output,
    log:
        "results/logs/spot/found/{digest}.log",
    benchmark:
        "results/benchmarks/spot/found/{digest}.tsv"
    conda:
        spotting.environment
    threads: spotting.threads
    resources:
        **spotting.resources,
    params:
        command=spotting.command,
    shell:
        RUN


listing = Wiring(pipeline, "results/.state/{dataset}/spotted.done")


rule events:
    """Gather a dataset's `spots` into results/{dataset}/spotted: tables, exports and a report."""
    input:
        unpack(listing.inputs),
    output:
        listing.output,
    log:
        "results/logs/{dataset}/spotted.log",
    benchmark:
        "results/benchmarks/{dataset}/spotted.tsv"
    wildcard_constraints:
        dataset=r"(?!bundles/|experiments/)\w[\w.-]*",
    conda:
        listing.environment
    threads: listing.threads
    resources:
        **listing.resources,
    params:
        command=listing.command,
    shell:
        RUN


if pipeline.has_recordings:

    checkpoint spotted:
        """Delay the targets until the events are known. No job reads this output, so it never causes a rerun."""
        input:
            pipeline.spots,
        output:
            touch("results/.state/.spotted"),
        localrule: True
