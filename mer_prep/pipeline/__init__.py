"""From a config to jobs: what each result depends on, where it is kept, and how Snakemake is told."""
