# A ready detector for any scene. Oxford Hand's terms allow non-commercial research only.
base: open
pretrain: # that of cpu
  sources: [{name: oxford}]
finetune:
  start: pretrain
  retain: 0 # Oxford Hand is among the sources
  name: handnet-general
  sources:
    - {name: oxford, weight: 6}
    - {name: egohands, weight: 1}
    - {name: webcam, weight: 0.6}
    - {name: gloves, weight: 0.7}
    - {name: oriented, weight: 0.8}
    - {name: gestures, weight: 0.6}
    - {name: coco, weight: 0.3}
  epochs: 2
  crops_per_epoch: 28800
  optimizer: {learning_rate: 0.002, backbone_factor: 0.4}
  augment: {colour: 0.2, any_size: 0.25, quarter_turns: 0.15, mosaic: 0.25, paste: 0.2, camera: 0.3, rendered: 0.12}
