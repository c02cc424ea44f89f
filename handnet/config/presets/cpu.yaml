# The real datasets on a laptop, and a model that is quick enough for video.
# On Oxford's validation data, overlap as the target with the deep neck gained 3 to 4 points of mAP,
# Muon about 2, and voting with both stages' scores 1.5. Each of these gained a point at most, or
# lost: stride 4, crops of 160 or 288 px, no frozen stages, context around a RoI, a second
# refinement, the corners' direction as a target, ConvNeXt Atto or Tiny, and detecting at 768 px.
model:
  neck: deep
  scores: overlap
  anchor_scales: 1
  anchor_ratios: [1]
pretrain:
  source: https://www.robots.ox.ac.uk/~vgg/data/hands/downloads/hand_dataset.tar.gz
  split: {train_on_val: true, holdout: 0.05}
  epochs: 4
  crops_per_epoch: 28800
  batch_size: 24
  optimizer: {kind: muon, learning_rate: 0.003, frozen_stages: 2}
  schedule: {warmup_steps: 50}
  loss: {box: 1, reconstruction: 0} # the VAE and GAN gain nothing at this scale
  augment: {scale: [0.6, 1.4], any_size: 0.15}
  sampling: {proposals: 48}
  detection: &detection
    {coarse_size: 192, se_window: 224, anchor_sizes: [40, 160], candidates: 200, proposals: 50, nms: 0.55, voting: 0.6}
finetune:
  source:
    - https://web.archive.org/web/20200713164330id_/http://vision.soic.indiana.edu/egohands_files/egohands_data.zip
    - http://vision.soic.indiana.edu/egohands_files/egohands_data.zip
  retain: 0.5
  epochs: 3
  crops_per_epoch: 4800
  batch_size: 16
  optimizer: {kind: muon, learning_rate: 0.001, backbone_factor: 0.1, frozen_stages: 2}
  schedule: {warmup_steps: 20}
  loss: {box: 1, reconstruction: 0}
  augment: {scale: [0.6, 1.4], rotation: 25, colour: 0.3, any_size: 0.15}
  sampling: {proposals: 48}
  detection: *detection
