# MSP-RFCN on a laptop. Its ResNet sees an image at twice the usual resolution, so images are smaller.
model:
  architecture: msp_rfcn
  backbone: resnet18.tv_in1k
  head_width: 128
  anchor_scales: 5
pretrain:
  <<: &recipe
    optimizer: {learning_rate: 0.0007, backbone_factor: 0.2, frozen_stages: 2}
    loss: {box: 0.25, orientation: 0, reconstruction: 0, adversarial: 0, kl: 0}
    augment: {crop_size: 128}
    sampling: {proposals: 64}
  source: https://www.robots.ox.ac.uk/~vgg/data/hands/downloads/hand_dataset.tar.gz
  epochs: 2
  crops_per_epoch: 12000
  detection: {image_size: 384, anchor_sizes: [14, 96], candidates: 2000, nms: 0.35}
finetune:
  <<: *recipe
  source:
    - https://web.archive.org/web/20200713164330id_/http://vision.soic.indiana.edu/egohands_files/egohands_data.zip
    - http://vision.soic.indiana.edu/egohands_files/egohands_data.zip
  epochs: 2
  crops_per_epoch: 1200
  schedule: {warmup_steps: 30}
  detection: {image_size: 256, anchor_sizes: [14, 96], candidates: 2000, proposals: 50, nms: 0.35}
