# Graph-TCN (Lei et al. 2020) on CASME II and SAMM, with ablations on CASME II: see docs/graph-tcn.md.
# Set the roots, and then:
#   snakemake --cores 8 --configfile examples/graph-tcn.yaml
#   mer-train compare results/experiments/graph-tcn-*

datasets:
  casme2: {reader: casme2, root: /data/CASME2}
  samm: {reader: samm, root: /data/SAMM}

features:
  landmarks: {method: fan}
  faces: {head: flat}  # the paper aligns faces in the plane of the image
  cropped: {stage: apex, from: faces, training_crops: 0.9}
  shape-3: &shape
    stage: shape
    from: cropped
    factor: 3
    training_factors: [1.2, 1.4, 1.6, 1.8, 2, 2.2, 2.4, 2.6, 2.8]
  shape-2.5: {<<: *shape, factor: 2.5}
  shape-3.5: {<<: *shape, factor: 3.5}
  graph-3: {stage: graph, from: shape-3}
  graph-2.5: {stage: graph, from: shape-2.5}
  graph-3.5: {stage: graph, from: shape-3.5}

bundles:
  casme2-graphs: {datasets: [casme2], features: [graph-3, graph-2.5, graph-3.5]}
  samm-graphs: {datasets: [samm], features: [graph-3]}

experiments:
  graph-tcn-casme2: &casme2 {bundle: casme2-graphs, method: graph-tcn, feature: graph-3, task: five}
  graph-tcn-casme2-brows: {<<: *casme2, set: {regions: brows}}
  graph-tcn-casme2-mouth: {<<: *casme2, set: {regions: mouth}}
  graph-tcn-casme2-no-crops: {<<: *casme2, set: {views: factor}}
  graph-tcn-casme2-no-edges: {<<: *casme2, set: {edge_layers: 0}}
  graph-tcn-casme2-no-nodes: {<<: *casme2, set: {node_layers: 0}}
  graph-tcn-casme2-factor-2.5: {<<: *casme2, feature: graph-2.5}
  graph-tcn-casme2-factor-3.5: {<<: *casme2, feature: graph-3.5}

  graph-tcn-samm: {<<: *casme2, bundle: samm-graphs}
  graph-tcn-samm-four: {<<: *casme2, bundle: samm-graphs, task: four}
