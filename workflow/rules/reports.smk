report: "../report/workflow.rst"


bundle_page = Wiring(pipeline, "results/.state/reports/bundles/{name}.html")


rule bundle_report:
    """Show the clips on results/reports/bundles/{name}.html, from the `bundle` and its `previews`."""
    input:
        unpack(bundle_page.inputs),
    output:
        report(bundle_page.output, caption="../report/bundle.rst", category="Bundles", labels={"bundle": "{name}"}),
    log:
        "results/logs/reports/bundles/{name}.log",
    benchmark:
        "results/benchmarks/reports/bundles/{name}.tsv"
    conda:
        bundle_page.environment
    threads: bundle_page.threads
    resources:
        **bundle_page.resources,
    params:
        command=bundle_page.command,
    shell:
        RUN


experiment_page = Wiring(pipeline, "results/.state/reports/experiments/{name}.html")


rule experiment_report:
    """Show the scores on results/reports/experiments/{name}.html, from the `experiment` and its `previews`."""
    input:
        unpack(experiment_page.inputs),
    output:
        report(
            experiment_page.output,
            caption="../report/experiment.rst",
            category="Experiments",
            labels={"experiment": "{name}"},
        ),
    log:
        "results/logs/reports/experiments/{name}.log",
    benchmark:
        "results/benchmarks/reports/experiments/{name}.tsv"
    conda:
        experiment_page.environment
    threads: experiment_page.threads
    resources:
        **experiment_page.resources,
    params:
        command=experiment_page.command,
    shell:
        RUN


tabulating = Wiring(pipeline, "results/.state/reports/grids/{name}.md.done")


rule table:
    """Run mer-train compare on the `experiments` of a grid, into results/reports/grids/{name}.md."""
    input:
        unpack(tabulating.inputs),
    output:
        tabulating.output,
    log:
        "results/logs/reports/grids/{name}.log",
    benchmark:
        "results/benchmarks/reports/grids/{name}.tsv"
    conda:
        tabulating.environment
    threads: tabulating.threads
    resources:
        **tabulating.resources,
    params:
        command=tabulating.command,
    shell:
        RUN
