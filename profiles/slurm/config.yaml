# Choose this profile with `--workflow-profile slurm`. docs/running.md says what each job asks for.
executor: slurm
jobs: 50
latency-wait: 60
# The threads of a job that runs a neural network. Every other job has one.
cores: 4
# The second attempt gets twice the memory and time, and keeps the subjects that the first one finished.
retries: 1

keep-going: true
rerun-incomplete: true
rerun-triggers: [mtime]
scheduler: greedy

# Each allocation has its own GPU, so GPUs are not counted across jobs.
resources:
  gpu: 1
set-resource-scopes:
  gpu: local
