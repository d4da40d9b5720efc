# Choose it with `--workflow-profile slurm`. docs/cluster.md has the measurements behind the requests.
executor: slurm
jobs: 50
latency-wait: 60
# The threads of a job that runs a network. Every other job has one.
cores: 4
# The second attempt gets twice the memory and time, and keeps the subjects that the first one finished.
retries: 1

keep-going: true
rerun-incomplete: true
rerun-triggers: [mtime]
scheduler: greedy

# Megabytes and minutes. A stage's job has up to eight subjects, and more than one thread only with a network.
resources:
  gpu: 1
set-resource-scopes:
  gpu: local
default-resources:
  mem_mb: (6000 if threads > 1 else 2500) * attempt
  runtime: 120 * attempt
set-resources:
  experiment:
    mem_mb: 8000 * attempt
    runtime: 240 * attempt
