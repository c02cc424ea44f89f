# Generated data and a small ResNet from random weights: minutes on a CPU, and no network.
model:
  backbone: test_resnet
  pretrained: false
  strides: [8, 16]
  channels: 32
  head_width: 128
  decoder_width: 8
pretrain:
  <<: &recipe
    batch_size: 8
    loss: {reconstruction: 5}
    sampling: {anchors: 64, proposals: 32, regions: 16}
  source: generated:oxford
  epochs: 3
  crops_per_epoch: 1600
  optimizer: {learning_rate: 0.002, backbone_factor: 1}
  schedule: {warmup_steps: 30}
  augment: {crop_size: 96, scale: [0.85, 1.15], hand_crops: 0.9}
  detection: {image_size: 192, anchor_sizes: [24, 80], candidates: 200, proposals: 50}
finetune:
  <<: *recipe
  source: generated:egohands
  epochs: 2
  crops_per_epoch: 800
  optimizer: {learning_rate: 0.001, backbone_factor: 1}
  schedule: {warmup_steps: 10}
  augment: {crop_size: 96, scale: [0.85, 1.15], hand_crops: 0.9}
  detection: {image_size: 192, anchor_sizes: [24, 80], candidates: 200, proposals: 50}
