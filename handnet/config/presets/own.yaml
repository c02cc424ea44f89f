# Your own data, on a laptop. It starts from the backbone, since Oxford's terms forbid commercial use.
base: cpu # whose pretraining runs only with finetune.start=pretrain
finetune:
  start: backbone
  source: data
  retain: 0.25 # only with a starting model
  epochs: 12
  crops_per_epoch: auto
  optimizer: {learning_rate: 0.002, backbone_factor: 0.4}
  schedule: {warmup_steps: 30}
  loss: {attributes: 1}
  augment: {scale: [0.7, 1.3], rotation: 15, colour: 0.2, any_size: 0.5, mosaic: 0.5, paste: 0.1}
  detection: {image_size: auto}
