# Your own data, on a laptop. It starts from the backbone, since Oxford's terms forbid commercial use.
pretrain: # runs only with finetune.start=pretrain
  source: https://www.robots.ox.ac.uk/~vgg/data/hands/downloads/hand_dataset.tar.gz
  epochs: 4
  crops_per_epoch: 8000
finetune:
  start: backbone
  source: data
  epochs: 12
  crops_per_epoch: auto
  schedule: {warmup_steps: 50}
  loss: {attributes: 1}
  augment: {crop_size: auto, scale: [0.7, 1.3]}
  detection: {image_size: auto, anchor_sizes: auto, proposals: 50}
