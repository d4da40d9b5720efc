# A path in the store contains the digest of everything that the file depends on: its settings, code, raw files and inputs.
for position, stage in enumerate([*pipeline.stages, "preview"]):
    computing = Wiring(pipeline, f"results/.store/{stage}/{{digest}}/{{subject}}.h5")

    rule:
        """Compute one feature, or its previews, for a batch of subjects. The output is the last subject's file."""
        name:
            stage
        input:
            unpack(computing.inputs),
        output:
            computing.output,
        log:
            f"results/logs/{stage}/{{subject}}/{{digest}}.log",
        benchmark:
            f"results/benchmarks/{stage}/{{subject}}/{{digest}}.tsv"
        # Earlier stages run first, so that bad clips are found early.
        priority: len(pipeline.stages) - position
        conda:
            computing.environment
        threads: computing.threads
        resources:
            **computing.resources,
        params:
            command=computing.command,
        shell:
            RUN
