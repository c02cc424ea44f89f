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
    optimizer: {learning_rate: 0.001, backbone_factor: 1}
    schedule: {warmup_steps: 30}
    loss: {box: 0.15, attributes: 2, reconstruction: 2}
    augment: {crop_size: 128, scale: [0.85, 1.15], hand_crops: 0.7, any_size: 0.2}
    sampling: {anchors: 64, proposals: 64, regions: 16}
    detection:
      {image_size: 192, coarse_size: 96, anchor_sizes: [24, 80], candidates: 200, proposals: 50, nms: 0.4}
  source: generated:oxford
  epochs: 4
  crops_per_epoch: 2000
finetune:
  <<: *recipe
  source: generated:egohands
  epochs: 2
  crops_per_epoch: 800
