# MSP-RFCN at the paper's size, on Oxford and then VIVA, for a GPU. docs/msp-rfcn.md has the sources.
model:
  architecture: msp_rfcn
  backbone: resnet101.tv_in1k
  channels: 512
  head_width: 1024
  anchor_scales: 6
pretrain:
  <<: &recipe
    epochs: 10
    batch_size: 8
    accumulation: 2
    optimizer: {learning_rate: 0.0003, backbone_factor: 0.1, frozen_stages: 2}
    schedule: {warmup_steps: 300}
    loss: {box: 1, orientation: 0, reconstruction: 0, adversarial: 0, kl: 0}
    augment: {crop_size: 512, hand_crops: 0.5}
    sampling: {anchors: 256, proposals: 300, regions: 128}
    detection: {image_size: 800, anchor_sizes: [20, 320], candidates: 12000, proposals: 300, nms: 0.3}
  source: https://www.robots.ox.ac.uk/~vgg/data/hands/downloads/hand_dataset.tar.gz
finetune:
  <<: *recipe
  source: http://cvrr.ucsd.edu/vivachallenge/data/LISA_HD_Static.zip
