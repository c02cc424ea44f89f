# The recipe of cpu-long, with a larger transformer, finer images and more training.
model:
  backbone: vit_base_patch14_dinov2.lvd142m
  stages: [3, 7, 11]
  window: 320
  neck: deep
  channels: 192
  scores: overlap
  anchor_scales: 1
  anchor_ratios: [1]
  head_width: 1024
pretrain:
  <<: &recipe
    epochs: 10
    batch_size: 32
    optimizer: {kind: muon, learning_rate: 0.001, backbone_factor: 0.1}
    schedule: {warmup_steps: 200}
    loss: {box: 1, reconstruction: 0}
    augment: {crop_size: 320, scale: [0.55, 1.5], rotation: 20, colour: 0.3, any_size: 0.15}
    sampling: {proposals: 100, regions: 64}
  source: https://www.robots.ox.ac.uk/~vgg/data/hands/downloads/hand_dataset.tar.gz
  split: {train_on_val: true, holdout: 0.05}
  crops_per_epoch: 24000
  detection: {image_size: 896, coarse_size: 256, anchor_sizes: [48, 224], nms: 0.55, voting: 0.6}
finetune:
  <<: *recipe
  source:
    - https://web.archive.org/web/20200713164330id_/http://vision.soic.indiana.edu/egohands_files/egohands_data.zip
    - http://vision.soic.indiana.edu/egohands_files/egohands_data.zip
  retain: 0.5
  crops_per_epoch: 19200
  detection: {image_size: 896, coarse_size: 256, anchor_sizes: [48, 224], nms: 0.55, voting: 0.6}
