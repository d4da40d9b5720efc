cores: all
# A bad clip stops only what depends on it.
keep-going: true
rerun-incomplete: true
# Changes to settings, inputs, code and environments are found by the jobs' own digests.
rerun-triggers: [mtime]
# The jobs are similar, so an optimal schedule would save less time than a solver needs to start.
scheduler: greedy
