cores: all
# A bad clip stops only what depends on it.
keep-going: true
rerun-incomplete: true
# Changes to settings, inputs, code and environments are found by the jobs' own digests.
rerun-triggers: [mtime]
# The jobs are many and alike, so an optimal schedule is not worth a solver's start-up.
scheduler: greedy
