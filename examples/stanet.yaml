# STANet (Li et al. 2020) on CASME, CASME II and SMIC, with each attention module switched off: see docs/stanet.md.
# Set the roots, and then:
#   snakemake --cores 8 --configfile examples/stanet.yaml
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
  stanet-casme: &casme {bundle: casme-flows, method: stanet, feature: flows, task: four, set: {epochs: 60}}
  stanet-casme-no-spatial: {<<: *casme, set: {epochs: 60, spatial: false}}
  stanet-casme-no-temporal: {<<: *casme, set: {epochs: 60, temporal: false}}
  stanet-casme-neither: {<<: *casme, set: {epochs: 60, spatial: false, temporal: false}}

  stanet-casme2: &casme2 {bundle: casme2-flows, method: stanet, feature: flows, task: five}
  stanet-casme2-no-spatial: {<<: *casme2, set: {spatial: false}}
  stanet-casme2-no-temporal: {<<: *casme2, set: {temporal: false}}
  stanet-casme2-neither: {<<: *casme2, set: {spatial: false, temporal: false}}

  stanet-smic: &smic
    bundle: smic-flows
    method: stanet
    feature: flows
    task: three
    set: &flipped {epochs: 100, scales: false, flips: true}
  stanet-smic-no-spatial: {<<: *smic, set: {<<: *flipped, spatial: false}}
  stanet-smic-no-temporal: {<<: *smic, set: {<<: *flipped, temporal: false}}
  stanet-smic-neither: {<<: *smic, set: {<<: *flipped, spatial: false, temporal: false}}
