# MER-Supcon (Zhi et al. 2022) on CASME II and SAMM, with ablations on three classes: see docs/papers.md.
# Set the roots, and then:
#   mer-prep run --cores 8 --configfile examples/supcon.yaml
#   mer-train compare results/experiments/supcon-*

datasets:
  casme2: {reader: casme2, root: /data/CASME2}
  samm: {reader: samm, root: /data/SAMM}

features:
  landmarks: {method: fan}
  faces: {head: flat}  # the paper aligns faces in the plane of the image
  dual: {stage: apex, from: faces, dual_terminal: true}
  magnified: {stage: magnify, from: dual, factor: 3, training_factors: [0, 1, 2, 4, 5]}
  magnified-flow: {stage: flow, from: magnified, method: tvl1, mask: false}

bundles:
  casme2-supcon: {datasets: [casme2], features: [magnified-flow]}
  samm-supcon: {datasets: [samm], features: [magnified-flow]}

experiments:
  supcon-casme2: &casme2
    bundle: casme2-supcon
    method: supcon
    feature: magnified-flow
    task: megc2019-part
    grid: [{}, {contrastive: false}, {views: [factor, terminal]}, {task: five}]
  supcon-samm: {<<: *casme2, bundle: samm-supcon}

  # Does the flow from offset to apex also help another method?
  supcon-rcn-a-casme2: {<<: *casme2, method: rcn-a, grid: {views: [all, factor]}}
