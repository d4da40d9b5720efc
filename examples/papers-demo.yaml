# The five paper methods on the synthetic demo, small enough for two cores: `make papers`.
# Each keeps its paper's chain of stages. Sizes, views and epochs are reduced, and the learning rates are higher.
# Nothing is downloaded. The scores show that the methods learn, not how well they recognise emotion.

features:
  landmarks: {method: fan}  # never loaded, because the demo has its own landmarks
  faces: {head: flat}
  small: {stage: crop, from: landmarks, size: 128, head: flat}

  strcn-faces: {stage: crop, from: landmarks, size: [120, 98], eye_distance: 0.556, eye_height: 0.273, head: flat}
  strcn-lwm: {stage: lwm, from: strcn-faces}
  strcn-evm: {stage: evm, from: strcn-lwm, training_factors: [12]}
  strcn-volume: {stage: volume, from: strcn-evm, frames: 10, training_subsets: [0.7]}
  strcn-apex: {stage: apex, from: strcn-evm, method: strcn}
  strcn-flow: {stage: flow, from: strcn-apex, method: lorentzian, mask: false}

  dual: {stage: apex, from: small, dual_terminal: true}
  magnified: {stage: magnify, from: dual}
  magnified-flow: {stage: flow, from: magnified, method: tvl1, mask: false}

  shape: {training_factors: [2]}

  flows: {stage: sequence, from: small, frames: 5, size: 96, mask: false}

bundles:
  papers: {datasets: [demo], features: [strcn-volume, strcn-flow, magnified-flow, graph, flows]}

experiments:
  papers-strcn-a: {bundle: papers, method: strcn-a, feature: strcn-volume, set: {width: 16, epochs: 10, rate: 0.01}}
  papers-strcn-g:
    {bundle: papers, method: strcn-g, feature: strcn-flow, set: {width: 16, epochs: 10, rate: 0.01, shrink: 2}}
  papers-supcon:
    bundle: papers
    method: supcon
    feature: magnified-flow
    set: {size: 32, init: random, epochs: 6, rate: 0.01}
  papers-graph-tcn:
    {bundle: papers, method: graph-tcn, feature: graph, set: {width: 8, epochs: 20, rate: 0.001, batch: 16}}
  papers-stanet:
    {bundle: papers, method: stanet, feature: flows, set: {size: 32, init: random, epochs: 6, rate: 0.0003}}
