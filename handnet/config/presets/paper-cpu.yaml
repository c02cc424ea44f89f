# The reconstruction paper's method at a laptop's size. The defaults are nearly its pretraining.
pretrain:
  source: https://www.robots.ox.ac.uk/~vgg/data/hands/downloads/hand_dataset.tar.gz
  epochs: 4
  crops_per_epoch: 8000
  loss: {orientation: 0}
finetune:
  source:
    - https://web.archive.org/web/20200713164330id_/http://vision.soic.indiana.edu/egohands_files/egohands_data.zip
    - http://vision.soic.indiana.edu/egohands_files/egohands_data.zip
  epochs: 3
  crops_per_epoch: 2400
  optimizer: {learning_rate: 0.0003}
  schedule: {warmup_steps: 30}
  loss: {orientation: 0}
  augment: {scale: [0.75, 1.3], rotation: 10}
  detection: {image_size: 448, anchor_sizes: [20, 180], proposals: 50}
