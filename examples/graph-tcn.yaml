# Graph-TCN (Lei et al. 2020) on CASME II and SAMM, with ablations on CASME II: see docs/papers.md.
# Set the roots, and then:
#   mer-prep run --cores 8 --configfile examples/graph-tcn.yaml
#   mer-train compare results/experiments/graph-tcn-*

datasets:
  casme2: {reader: casme2, root: /data/CASME2}
  samm: {reader: samm, root: /data/SAMM}

features:
  landmarks: {method: fan}
  faces: {head: flat}  # the paper aligns faces in the plane of the image
  cropped: {stage: apex, from: faces, training_crops: 0.9}
  shape: {from: cropped, factor: 3, training_factors: [1.2, 1.4, 1.6, 1.8, 2, 2.2, 2.4, 2.6, 2.8]}

bundles:
  casme2-graphs: {datasets: [casme2], features: [graph]}
  samm-graphs: {datasets: [samm], features: [graph]}

experiments:
  graph-tcn-casme2: &casme2
    bundle: casme2-graphs
    method: graph-tcn
    feature: graph
    task: five
    grid:
      - {}
      - {regions: [brows, mouth]}
      - {views: factor}  # no crops
      - {edge_layers: 0}
      - {node_layers: 0}
      - {shape.factor: [2.5, 3.5]}
  graph-tcn-samm: {<<: *casme2, bundle: samm-graphs, grid: {task: [five, four]}}
