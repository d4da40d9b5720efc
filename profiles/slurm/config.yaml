# Choose it with `--workflow-profile slurm`. docs/cluster.md has the measurements behind the requests.
executor: slurm
jobs: 50
latency-wait: 60
# The threads of a job that runs a network. Every other job has one.
cores: 4
# The second attempt gets twice the memory and time.
retries: 1

keep-going: true
rerun-incomplete: true
rerun-triggers: [mtime]
scheduler: greedy

# A subject takes seconds, so eight subjects of one feature share an allocation.
groups:
  - synthesize=synthetic
  - landmarks=subjects_{feature}
  - crop=subjects_{feature}
  - lwm=subjects_{feature}
  - evm=subjects_{feature}
  - apex=subjects_{feature}
  - magnify=subjects_{feature}
  - flow=subjects_{feature}
  - sequence=subjects_{feature}
  - strain=subjects_{feature}
  - volume=subjects_{feature}
  - shape=subjects_{feature}
  - graph=subjects_{feature}
  - regions=subjects_{feature}
group-components:
  - synthetic=8
  - subjects_{feature}=8

# The executor runs an allocation's jobs one by one. With one `turn` each, their times add up and their memory does not.
resources:
  turn: 1
  gpu: 1
set-resource-scopes:
  turn: local
  gpu: local
default-resources:
  turn: 1
  mem_mb: 2000 * attempt
  runtime: 30 * attempt

# Megabytes and minutes, for one subject where the rule has subjects.
set-resources:
  synthesize:
    mem_mb: 1000 * attempt
    runtime: 5 * attempt
  landmarks:
    mem_mb: (6000 if threads > 1 else 1000) * attempt
    runtime: 10 * attempt
  crop:
    mem_mb: 2000 * attempt
    runtime: 5 * attempt
  lwm:
    mem_mb: 1500 * attempt
    runtime: 5 * attempt
  evm:
    mem_mb: 2500 * attempt
    runtime: 5 * attempt
  apex:
    mem_mb: 2000 * attempt
    runtime: 5 * attempt
  magnify:
    mem_mb: 4000 * attempt
    runtime: 10 * attempt
  flow:
    mem_mb: (6000 if threads > 1 else 1000) * attempt
    runtime: 15 * attempt
  sequence:
    mem_mb: (6000 if threads > 1 else 1000) * attempt
    runtime: 30 * attempt
  strain:
    mem_mb: 1000 * attempt
    runtime: 2 * attempt
  volume:
    mem_mb: 1000 * attempt
    runtime: 2 * attempt
  shape:
    mem_mb: 4000 * attempt
    runtime: 10 * attempt
  graph:
    mem_mb: 1000 * attempt
    runtime: 2 * attempt
  regions:
    mem_mb: 1000 * attempt
    runtime: 2 * attempt
  bundle:
    mem_mb: 2000 * attempt
    runtime: 30 * attempt
  experiment:
    mem_mb: 8000 * attempt
    runtime: 240 * attempt
  bundle_report:
    mem_mb: 1000 * attempt
    runtime: 30 * attempt
  experiment_report:
    mem_mb: 1000 * attempt
    runtime: 30 * attempt
