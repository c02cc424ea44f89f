# MSP-RFCN on a laptop, with the optimiser, targets and range of zoom of `cpu`.
# Its ResNet sees an image at twice the usual resolution, so images are smaller.
model:
  architecture: msp_rfcn
  backbone: resnet18.tv_in1k
  head_width: 128
  scores: overlap
  anchor_ratios: [1]
pretrain:
  <<: &recipe
    batch_size: 16
    optimizer: {kind: muon, learning_rate: 0.003, backbone_factor: 0.3, frozen_stages: 2}
    schedule: {warmup_steps: 50}
    loss: {box: 1, orientation: 0, reconstruction: 0, adversarial: 0, kl: 0}
    augment: {crop_size: 128, scale: [0.6, 1.4]}
    sampling: {proposals: 48}
  source: https://www.robots.ox.ac.uk/~vgg/data/hands/downloads/hand_dataset.tar.gz
  split: {train_on_val: true, holdout: 0.05}
  epochs: 2
  crops_per_epoch: 12000
  detection: {image_size: 384, anchor_sizes: [14, 96], proposals: 50, nms: 0.55, voting: 0.6}
finetune:
  <<: *recipe
  source:
    - https://web.archive.org/web/20200713164330id_/http://vision.soic.indiana.edu/egohands_files/egohands_data.zip
    - http://vision.soic.indiana.edu/egohands_files/egohands_data.zip
  epochs: 2
  crops_per_epoch: 1200
  optimizer: {kind: muon, learning_rate: 0.001, backbone_factor: 0.1, frozen_stages: 2}
  schedule: {warmup_steps: 20}
  detection: {image_size: 256, anchor_sizes: [14, 96], proposals: 50, nms: 0.55, voting: 0.6}
