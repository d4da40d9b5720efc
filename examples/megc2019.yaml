# Our default model and the baselines on the 442 clips of MEGC2019: see docs/methods.md.
# Set the roots, and then:
#   snakemake --cores 8 --configfile examples/megc2019.yaml
#   mer-train compare results/experiments/megc-*

datasets:
  casme2: {reader: casme2, root: /data/CASME2}
  samm: {reader: samm, root: /data/SAMM}
  smic: {reader: smic, root: /data/SMIC}

features:
  frames: {stage: volume, from: faces, frames: 20, size: 128}

bundles:
  megc: {datasets: [casme2, samm, smic], features: [flow, frames]}

experiments:
  megc-default: &flow {bundle: megc, method: default, feature: flow, task: megc2019}
  megc-bi-woof: {<<: *flow, method: bi-woof}
  megc-lbp-top: {<<: *flow, method: lbp-top, feature: frames}
  megc-rcn-a: {<<: *flow, method: rcn-a, seeds: 3}
  megc-ststnet: {<<: *flow, method: ststnet, seeds: 3}
  megc-svm: {<<: *flow, method: svm}
