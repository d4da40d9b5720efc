# Our default model and the baselines on the 442 clips of MEGC2019: see docs/methods.md.
# Set the roots, and then:
#   mer-prep run --cores 8 --configfile examples/megc2019.yaml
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
  megc:
    bundle: megc
    feature: flow
    task: megc2019
    grid:
      - {method: [default, bi-woof, svm]}
      - {method: lbp-top, feature: frames}
      - {method: [rcn-a, ststnet], seeds: 3}
