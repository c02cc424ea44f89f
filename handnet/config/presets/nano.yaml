# A ready detector for real time, from the data of general. Oxford Hand's terms allow research only.
model:
  architecture: nano
  backbone: mobilenetv3_small_100.lamb_in1k
  head_width: 128
pretrain:
  <<: &recipe
    sources:
      - {name: oxford, weight: 6}
      - {name: egohands, weight: 1}
      - {name: webcam, weight: 0.6}
      - {name: gloves, weight: 0.7}
      - {name: oriented, weight: 0.8}
      - {name: gestures, weight: 0.6}
      - {name: coco, weight: 0.3}
    # One small network shares all tasks, so the score must outweigh the others.
    loss: {classification: 4, box: 1.5, attributes: 0.15, orientation: 0.08, reconstruction: 0, adversarial: 0, kl: 0}
    sampling: {regions: 12}
    detection:
      {image_size: 416, antialias: false, anchor_sizes: [26, 190], candidates: 100, nms: 0.35, voting: 0.5, max_hands: 20}
  name: handnet-nano-pretrained
  epochs: 4
  crops_per_epoch: 28800
  batch_size: 16
  # This backbone's weights are a fifth the size of the large one's, and its steps must be smaller too.
  optimizer: &optimizer {kind: muon, learning_rate: 0.005, backbone_factor: 0.03, frozen_stages: 1}
  schedule: {warmup_steps: 50}
  augment: &augment
    crop_size: 288
    hand_crops: 0.9
    scale: [0.7, 1.4]
    rotation: 20
    any_size: 0.2
    stretch: 1.2
    quarter_turns: 0.08
    mosaic: 0.6
    paste: 0.15
    gloves: 0.15
    rendered: 0.08
    camera: 0.2
finetune: # on whole pictures, without which a hand that fills one gets several boxes
  <<: *recipe
  name: handnet-nano
  epochs: 1
  crops_per_epoch: 6400
  batch_size: 8
  optimizer: {<<: *optimizer, learning_rate: 0.0012}
  schedule: {warmup_steps: 20}
  augment: {<<: *augment, crop_size: 416, hand_crops: 0.3}
