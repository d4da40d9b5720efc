for position, stage in enumerate(STAGES):

    rule:
        """Compute one feature for one subject."""
        name:
            stage
        input:
            pipeline.feature.inputs,
        output:
            "results/{dataset}/{feature}/{subject}.h5",
        log:
            "results/logs/{dataset}/{feature}/{subject}.log",
        benchmark:
            "results/benchmarks/{dataset}/{feature}/{subject}.tsv"
        wildcard_constraints:
            feature=pipeline.names("features", stage=stage),
        # Earlier stages first: bad clips are found early, and a loaded network finds many subjects ready.
        priority: len(STAGES) - position
        conda:
            pipeline.feature.environment
        threads: pipeline.feature.threads
        resources:
            gpu=pipeline.feature.gpus,
        params:
            command=pipeline.feature.command,
        shell:
            "{params.command} >{log:q} 2>&1"
