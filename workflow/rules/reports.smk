report: "../report/workflow.rst"


rule bundle_report:
    """Show a bundle's clips on one HTML page."""
    input:
        pipeline.bundle_report.inputs,
    output:
        report(
            "results/reports/bundles/{bundle}.html",
            caption="../report/bundle.rst",
            category="Bundles",
            labels={"bundle": "{bundle}"},
        ),
    log:
        "results/logs/reports/bundles/{bundle}.log",
    benchmark:
        "results/benchmarks/reports/bundles/{bundle}.tsv"
    conda:
        pipeline.bundle_report.environment
    params:
        command=pipeline.bundle_report.command,
    shell:
        "{params.command} >{log:q} 2>&1"


rule experiment_report:
    """Show an experiment's results on one HTML page."""
    input:
        pipeline.experiment_report.inputs,
    output:
        report(
            "results/reports/experiments/{experiment}.html",
            caption="../report/experiment.rst",
            category="Experiments",
            labels={"experiment": "{experiment}"},
        ),
    log:
        "results/logs/reports/experiments/{experiment}.log",
    benchmark:
        "results/benchmarks/reports/experiments/{experiment}.tsv"
    conda:
        pipeline.experiment_report.environment
    params:
        command=pipeline.experiment_report.command,
    shell:
        "{params.command} >{log:q} 2>&1"
