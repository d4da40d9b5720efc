cores: all
# One job at a time on the GPU.
resources:
  - gpu=1
# A bad clip stops only what depends on it.
keep-going: true
rerun-incomplete: true
# The jobs are many and alike, so an optimal schedule is not worth a solver's start-up.
scheduler: greedy
