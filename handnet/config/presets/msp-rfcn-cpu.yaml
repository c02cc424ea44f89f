# MSP-RFCN on a laptop: the backbone, optimiser, targets and augmentation of `cpu`.
base: cpu
model:
  architecture: msp_rfcn
  finest_stride: 8 # so that C5 is the MobileNet's last stage
  head_width: 128
  anchor_scales: 3
pretrain:
  epochs: 2
  <<: &recipe
    loss: {orientation: 0, adversarial: 0, kl: 0}
    detection: {anchor_sizes: [24, 160]}
finetune: *recipe
