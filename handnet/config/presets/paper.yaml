# The reconstruction paper's recipe, for a GPU. docs/recon-rcnn.md says which values it leaves open.
model:
  backbone: resnet101.tv_in1k
  strides: [4, 8, 16, 32]
  channels: 256
  head_width: 1024
  latent_channels: 64
  decoder_width: 64
  discriminator_width: 64
pretrain:
  <<: &recipe
    epochs: 10
    batch_size: 4
    optimizer: {kind: sgd, learning_rate: 0.005, backbone_factor: 1, weight_decay: 0.0005, averaging: 0}
    schedule: {kind: step, step_epochs: 3, decay: 0.1, warmup_steps: 200}
    loss: {box: 1, classification: 1, orientation: 0, reconstruction: 1, adversarial: 0.01, kl: 0, smooth_l1_beta: 1}
    augment: {crop_size: 800, hand_crops: 0, scale: [0.8, 1.2], rotation: 0, colour: 0}
    sampling: {anchors: 256, proposals: 2000, regions: 512, region_iou: [0.3, 0.7]}
    detection: {image_size: 800, anchor_sizes: [24, 512], candidates: 4000, proposals: 300}
  source: https://www.robots.ox.ac.uk/~vgg/data/hands/downloads/hand_dataset.tar.gz
  split: {train_on_val: true, holdout: 0.05}
finetune:
  <<: *recipe
  source:
    - https://web.archive.org/web/20200713164330id_/http://vision.soic.indiana.edu/egohands_files/egohands_data.zip
    - http://vision.soic.indiana.edu/egohands_files/egohands_data.zip
