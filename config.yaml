# The shipped configuration. A file given with --configfile is merged over it: see docs/configuration.md.

datasets:
  demo: {reader: synthetic}

features:
  landmarks: {stage: landmarks, method: mesh}
  faces: {stage: crop, from: landmarks}
  lwm: {stage: lwm, from: faces}
  evm: {stage: evm, from: lwm}
  apex: {stage: apex, from: faces, method: annotated}
  apex_face: {stage: face, from: apex}
  apex_landmarks: {stage: points, from: apex}
  flow: {stage: flow, from: apex, method: subpixel}
  actions: {stage: actions, from: flow}
  shape: {stage: shape, from: apex}
  graph: {stage: graph, from: shape}

bundles:
  demo: {datasets: [demo], features: [apex, flow]}

experiments:
  demo-svm: {bundle: demo, method: svm, feature: flow}
  demo-ststnet: {bundle: demo, method: ststnet, feature: flow, set: {epochs: 100, rate: 0.001}}

targets: [demo-svm, demo-ststnet]

weights: resources/weights
device: auto
