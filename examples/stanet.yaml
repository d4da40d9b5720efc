# STANet (Li et al. 2020) on CASME, CASME II and SMIC, with each attention module switched off: see docs/papers.md.
# Set the roots, and then:
#   mer-prep run --cores 8 --configfile examples/stanet.yaml
#   mer-train compare results/experiments/stanet-*

datasets:
  casme: {reader: casme, root: /data/CASME}
  casme2: {reader: casme2, root: /data/CASME2}
  smic: {reader: smic, root: /data/SMIC}

features:
  landmarks: {method: fan}
  faces: {head: flat}  # the paper aligns faces in the plane of the image
  flows: {stage: sequence, from: faces, frames: 20, size: 192, method: flownet2, mask: false}

bundles:
  casme-flows: {datasets: [casme], features: [flows]}
  casme2-flows: {datasets: [casme2], features: [flows]}
  smic-flows: {datasets: [smic], features: [flows]}

experiments:
  stanet-casme: &casme
    bundle: casme-flows
    method: stanet
    feature: flows
    task: four
    set: {epochs: 60}
    grid: {spatial: [true, false], temporal: [true, false]}
  stanet-casme2: {<<: *casme, bundle: casme2-flows, task: five, set: {}}
  stanet-smic: {<<: *casme, bundle: smic-flows, task: three, set: {epochs: 100, scales: false, flips: true}}
