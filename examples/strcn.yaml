# STRCN-A and STRCN-G (Xia et al. 2020) on CASME II, SAMM and SMIC, with ablations on CASME II: see docs/papers.md.
# Set the roots, and then:
#   mer-prep run --cores 8 --configfile examples/strcn.yaml
#   mer-train compare results/experiments/strcn-*

datasets:
  casme2: {reader: casme2, root: /data/CASME2}
  samm: {reader: samm, root: /data/SAMM}
  smic: {reader: smic, root: /data/SMIC}

features:
  landmarks: {method: fan}
  strcn-faces: {stage: crop, from: landmarks, size: [300, 245], eye_distance: 0.556, eye_height: 0.273, head: flat}
  strcn-lwm: {stage: lwm, from: strcn-faces}
  strcn-evm: {stage: evm, from: strcn-lwm, factor: 8, training_factors: [5, 6, 7, 9, 10, 11, 12, 13, 14]}
  strcn-volume: {stage: volume, from: strcn-evm, training_subsets: [0.9, 0.8, 0.7, 0.6]}
  strcn-apex: {stage: apex, from: strcn-evm, method: strcn, training_subsets: [0.9, 0.8, 0.7, 0.6]}
  strcn-flow: {stage: flow, from: strcn-apex, method: lorentzian, mask: false}

bundles:
  casme2-strcn: {datasets: [casme2], features: [strcn-volume, strcn-flow]}
  samm-strcn: {datasets: [samm], features: [strcn-volume, strcn-flow]}
  smic-strcn: {datasets: [smic], features: [strcn-volume, strcn-flow]}

experiments:
  strcn-a-casme2:
    <<: &a {bundle: casme2-strcn, method: strcn-a, feature: strcn-volume, task: four}
    grid: [{}, {views: main}, {balance: false}, {mask: 1}, {steps: 1}]
  strcn-g-casme2:
    <<: &g {bundle: casme2-strcn, method: strcn-g, feature: strcn-flow, task: four}
    grid: [{}, {views: main}, {balance: false}, {steps: 1}]

  # The paper also uses leave-one-video-out (lovo), which trains a model for every clip.
  strcn-a:
    <<: *a
    grid: &others
      - {protocol: lovo}
      - {bundle: samm-strcn, protocol: [loso, lovo]}
      - {bundle: smic-strcn, protocol: [loso, lovo], task: three}
  strcn-g: {<<: *g, grid: *others}
