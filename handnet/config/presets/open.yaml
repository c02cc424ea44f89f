# A ready detector from data whose terms allow any use. The sets are narrow, so augmentation widens them.
base: cpu # whose pretraining runs only with finetune.start=pretrain
finetune:
  start: backbone
  name: handnet-open
  sources:
    - {name: webcam, weight: 2}
    - {name: gloves, weight: 2.5}
    - {name: oriented, weight: 2}
    - {name: gestures, weight: 2}
    - {name: coco, weight: 1.5}
  epochs: 2
  crops_per_epoch: 19200
  batch_size: 32
  # A backbone that changes little does better on sources that are left out.
  optimizer: {learning_rate: 0.002, backbone_factor: 0.05}
  schedule: {warmup_steps: 50}
  augment:
    scale: [0.6, 1.4]
    rotation: 25
    colour: 0.3
    any_size: 0.5
    stretch: 1.3
    quarter_turns: 0.3
    mosaic: 0.5
    paste: 0.4
    gloves: 0.25
    rendered: 0.3
    camera: 0.35
