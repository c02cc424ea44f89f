# A ready detector for real time, from the data of general. Oxford Hand's terms allow research only.
base: general
model:
  architecture: nano
  backbone: mobilenetv3_small_100.lamb_in1k
  head_width: 128
pretrain: &recipe # runs only with finetune.start=pretrain
  batch_size: 16
  # This backbone's weights are a fifth the size of the large one's, and so must its steps be.
  optimizer: {learning_rate: 0.005, backbone_factor: 0.03, frozen_stages: 1}
  # One small network shares all tasks, so the score must outweigh the others.
  loss: {classification: 4, box: 1.5, attributes: 0.15, orientation: 0.08, adversarial: 0, kl: 0}
  sampling: {regions: 12}
  detection: {image_size: 416, coarse_size: null, antialias: false, anchor_sizes: [26, 190],
    candidates: 100, nms: 0.5, max_hands: 20}
finetune:
  <<: *recipe
  start: backbone
  name: handnet-nano
  epochs: 4
  crops_per_epoch: 28800
  augment: {crop_size: 288, hand_crops: 0.9, scale: [0.7, 1.4], rotation: 20, any_size: 0.2,
    stretch: 1.2, quarter_turns: 0.08, mosaic: 0.6, paste: 0.15, gloves: 0.15, camera: 0.2, rendered: 0.08}
