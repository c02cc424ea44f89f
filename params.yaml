# Every setting of the pipeline. Edit it, or: handnet set key=value ..., handnet preset NAME
format_version: 1                  # of this file
seed: 0                            # of the first weights, the crops and every draw in training
experiment: null                   # in MLflow; null: MLFLOW_EXPERIMENT_NAME, or else handnet

model:                             # a starting model's own structure wins over these
  architecture: recon_rcnn         # recon_rcnn (a Faster R-CNN that redraws its hands), msp_rfcn, or nano (one stage)
  backbone: test_resnet            # a timm name with its tag
  pretrained: false                # true downloads the backbone's weights; false starts from random ones
  stages: null                     # recon_rcnn: the backbone's stages or blocks to read, from 0; null: timm's
  window: null                     # recon_rcnn: the backbone sees overlapping squares of this side; null: all at once
  pyramid: true                    # false: one level at stride 16, which makes msp_rfcn plain R-FCN
  neck: plain                      # recon_rcnn: the plain FPN, or deep: with norms and a block on each level
  strides: [8, 16]                 # recon_rcnn: of the FPN's levels, from 4, 8, 16 and 32
  finest_stride: 4                 # msp_rfcn: of the first of its three levels; 4 as in the paper, or 8
  channels: 32                     # of each level; msp_rfcn: of each proposal head; nano: half at stride 8
  scores: presence                 # two stages: a score is the presence of a hand, or the box's overlap with it
  anchor_scales: 3                 # sizes per level; msp_rfcn has them all on one
  anchor_ratios: [0.5, 1.0, 2.0]   # height over width
  region_size: 7                   # a RoI is pooled to this many cells a side
  region_samples: 2                # each cell is pooled from this many samples a side
  head_width: 128                  # of the hidden layers that read a RoI
  latent_channels: 16              # of the VAE's 7×7 code
  decoder_width: 8                 # channels of its last hidden layer
  discriminator_width: 8           # channels of its first layer

compute:                           # changes speed, and reruns nothing
  device: auto                     # auto, cpu or cuda
  workers: auto                    # auto: every GPU, else a few CPU processes
  min_workers: null                # on a cluster that loses nodes, train on with as few as this; null: wait for all
  loader_workers: auto             # processes that cut crops for each worker
  mixed_precision: true            # bfloat16, on GPUs and CPUs that have it
  compile: false                   # torch.compile the backbone: a slow start, for long runs
  cuda_graph: true                 # replay each step on a GPU; false launches it anew, under DDP
  max_gpus: null                   # what an autoscaling cluster can grow to; null: the GPUs there now
  storage: null                    # s3:// or a path that all nodes share; null: work/storage
  checkpoint_seconds: 120.0        # between checkpoints within an epoch
  restarts: 3                      # of a run or trial whose worker dies

viva:                              # the levels at which that dataset is scored
  level1_height: 70.0              # level 1: hands at least this high, in the back view
  level2_height: 25.0              # level 2: hands at least this high, in every view
  back_view: 3                     # its number in an image's name
  view_field: -1                   # where the name has it, among the parts between `_`; -1 is last

pretrain:
  name: null                       # in the registry; null follows the data, as in handnet-oxford
  source: generated:oxford         # a URL or a list of mirrors, s3://, an archive or a folder
  sha256: null                     # of the archive; checked when set
  sources: null                    # several datasets, in place of source: each an address, or a mapping with its own options
  hands: null                      # the classes that are hands; all: learn them too; null: by their names
  rename: null                     # new names for some classes, as {old: new}
  labels:
    format: auto                   # auto, coco, voc, yolo, csv, cvat, labelme or labelstudio
    unlabelled: stop               # images with no label: stop (if over 5%), skip or background
    skip_broken: false             # true leaves out every image that has a problem, and lists them
    coverage: all                  # which hands are labelled: all, some, or none if the images show no hand
  split:
    holdout: 0.1                   # fraction of training held out for each split that the source lacks
    train_on_val: false            # train on the validation part too, and hold out anew
  teacher: null                    # a model folder or a models:/ address; it fills in the hands that labels lack
  teacher_views: 4                 # mirrored and rescaled looks at each picture, from 1 to 4; fewer are quicker
  unlabelled: null                 # pictures and videos for the teacher to label: files, folders, archives or URLs
  unlabelled_share: 0.5            # their fraction of the crops
  epochs: 4                        # each ends with a validation and a checkpoint
  crops_per_epoch: 2000            # null: one for each training image; auto: fitted to their number
  batch_size: 8                    # crops per step, over all workers
  accumulation: 1                  # forward passes per step; more need less memory
  patience: null                   # stop after this many epochs without a better validation score
  optimizer:
    kind: adamw                    # adamw, sgd, or muon, which leaves all but the matrices to AdamW
    learning_rate: 0.001           # at its peak
    backbone_factor: 1.0           # the backbone's fraction of the learning rate; 0 freezes it
    frozen_stages: 0               # of the backbone, from its stem; they cost no backward pass
    momentum: 0.9                  # SGD's and Muon's momentum, AdamW's first beta
    weight_decay: 0.05             # not on biases or norms
    clip_norm: 10.0                # longest gradient; null does not clip
    averaging: 0.998               # decay of the weight average that is validated and saved; 0: none
    discriminator_rate: 0.0002     # of the discriminator's own Adam
  schedule:
    kind: cosine                   # cosine or step
    warmup_steps: 30               # the learning rate rises linearly over these
    step_epochs: 3                 # step only: epochs between decays
    decay: 0.1                     # step only: factor of each decay
  loss:
    box: 0.15                      # γ1, the RoI head's regression
    classification: 1.0            # γ2, the RoI head's score
    attributes: 2.0                # of each attribute in the data, such as side; 0 learns none
    orientation: 0.2               # of headings and rotated rectangles, if the data has them; 0 learns none
    reconstruction: 2.0            # λ; 0 removes the decoder, the KL term and the GAN
    reconstruct: pixels            # of the hand, or features: the teacher's
    adversarial: 0.002             # 0 removes the discriminator
    kl: 0.0001                     # pulls the latent code towards N(0, 1)
    smooth_l1_beta: 0.11           # where the box losses turn from square to linear
  augment:
    crop_size: 128                 # side of a training crop: a multiple of 32, or auto
    hand_crops: 0.7                # fraction of crops that are cut around a hand
    scale: [0.85, 1.15]            # range of zoom, relative to detection.image_size
    rotation: 15.0                 # largest turn, in degrees
    flip: 0.5                      # fraction of crops that are mirrored
    colour: 0.2                    # largest change of brightness, contrast and saturation
    any_size: 0.2                  # fraction of hand crops zoomed to any size, from 16 px to beyond the crop
    stretch: 1.0                   # largest change of the aspect ratio
    quarter_turns: 0.0             # fraction of pictures that are also turned on a side or upside down
    mosaic: 0.0                    # fraction of crops with a small hand that are made of four pictures
    paste: 0.0                     # fraction of pictures whose hands are cut out; above 0, gaps show other pictures
    gloves: 0.0                    # fraction of pictures whose hands are painted as gloves
    rendered: 0.0                  # fraction of crops that show rendered hands, in front of their picture
    camera: 0.0                    # fraction of crops in other light; half as many are blurred, or noisy or compressed
  sampling:
    anchors: 64                    # per crop, for the proposal loss; at most half are positive
    anchor_iou: [0.3, 0.7]         # negative below the first, positive from the second
    proposals: 64                  # per crop, to sample RoIs from
    regions: 16                    # RoIs per crop, for the RoI head; msp_rfcn takes the hardest
    region_iou: [0.5, 0.5]         # negative below the first, positive from the second
    positive_share: 0.25           # recon_rcnn: of the RoIs, at most
    patches: null                  # per crop, the best-fitting positives to redraw; null: all
  detection:                       # saved with the model
    image_size: 192                # the longer side is scaled to this; auto: fitted to the hands
    coarse_size: 96                # large hands are sought in a second view of this size; null: one view
    antialias: true                # false: resize without averaging, which is quicker
    se_window: null                # squeeze-and-excitation averages squares of this side; null: the whole image
    anchor_sizes: [24.0, 80.0]     # smallest and largest, in pixels at image_size; or auto
    candidates: 200                # best anchors per image, before NMS
    proposal_nms: 0.7              # NMS threshold of the RPN's proposals
    proposals: 50                  # per image, for the RoI head
    nms: 0.4                       # NMS threshold of the detections
    voting: null                   # IoU from which boxes that NMS drops are averaged into the kept one; null: none
    max_hands: 100                 # per image

finetune:
  start: pretrain                  # pretrain, backbone, a model folder or a models:/ address
  retain: 0.0                      # fraction of training that keeps what the starting model knows
  name: null                       # in the registry; null follows the data, as in handnet-oxford
  source: generated:egohands       # a URL or a list of mirrors, s3://, an archive or a folder
  sha256: null                     # of the archive; checked when set
  sources: null                    # several datasets, in place of source: each an address, or a mapping with its own options
  hands: null                      # the classes that are hands; all: learn them too; null: by their names
  rename: null                     # new names for some classes, as {old: new}
  labels:
    format: auto                   # auto, coco, voc, yolo, csv, cvat, labelme or labelstudio
    unlabelled: stop               # images with no label: stop (if over 5%), skip or background
    skip_broken: false             # true leaves out every image that has a problem, and lists them
    coverage: all                  # which hands are labelled: all, some, or none if the images show no hand
  split:
    holdout: 0.1                   # fraction of training held out for each split that the source lacks
    train_on_val: false            # train on the validation part too, and hold out anew
  teacher: null                    # a model folder or a models:/ address; it fills in the hands that labels lack
  teacher_views: 4                 # mirrored and rescaled looks at each picture, from 1 to 4; fewer are quicker
  unlabelled: null                 # pictures and videos for the teacher to label: files, folders, archives or URLs
  unlabelled_share: 0.5            # their fraction of the crops
  epochs: 2                        # each ends with a validation and a checkpoint
  crops_per_epoch: 800             # null: one for each training image; auto: fitted to their number
  batch_size: 8                    # crops per step, over all workers
  accumulation: 1                  # forward passes per step; more need less memory
  patience: null                   # stop after this many epochs without a better validation score
  optimizer:
    kind: adamw                    # adamw, sgd, or muon, which leaves all but the matrices to AdamW
    learning_rate: 0.001           # at its peak
    backbone_factor: 1.0           # the backbone's fraction of the learning rate; 0 freezes it
    frozen_stages: 0               # of the backbone, from its stem; they cost no backward pass
    momentum: 0.9                  # SGD's and Muon's momentum, AdamW's first beta
    weight_decay: 0.05             # not on biases or norms
    clip_norm: 10.0                # longest gradient; null does not clip
    averaging: 0.998               # decay of the weight average that is validated and saved; 0: none
    discriminator_rate: 0.0002     # of the discriminator's own Adam
  schedule:
    kind: cosine                   # cosine or step
    warmup_steps: 30               # the learning rate rises linearly over these
    step_epochs: 3                 # step only: epochs between decays
    decay: 0.1                     # step only: factor of each decay
  loss:
    box: 0.15                      # γ1, the RoI head's regression
    classification: 1.0            # γ2, the RoI head's score
    attributes: 2.0                # of each attribute in the data, such as side; 0 learns none
    orientation: 0.2               # of headings and rotated rectangles, if the data has them; 0 learns none
    reconstruction: 2.0            # λ; 0 removes the decoder, the KL term and the GAN
    reconstruct: pixels            # of the hand, or features: the teacher's
    adversarial: 0.002             # 0 removes the discriminator
    kl: 0.0001                     # pulls the latent code towards N(0, 1)
    smooth_l1_beta: 0.11           # where the box losses turn from square to linear
  augment:
    crop_size: 128                 # side of a training crop: a multiple of 32, or auto
    hand_crops: 0.7                # fraction of crops that are cut around a hand
    scale: [0.85, 1.15]            # range of zoom, relative to detection.image_size
    rotation: 15.0                 # largest turn, in degrees
    flip: 0.5                      # fraction of crops that are mirrored
    colour: 0.2                    # largest change of brightness, contrast and saturation
    any_size: 0.2                  # fraction of hand crops zoomed to any size, from 16 px to beyond the crop
    stretch: 1.0                   # largest change of the aspect ratio
    quarter_turns: 0.0             # fraction of pictures that are also turned on a side or upside down
    mosaic: 0.0                    # fraction of crops with a small hand that are made of four pictures
    paste: 0.0                     # fraction of pictures whose hands are cut out; above 0, gaps show other pictures
    gloves: 0.0                    # fraction of pictures whose hands are painted as gloves
    rendered: 0.0                  # fraction of crops that show rendered hands, in front of their picture
    camera: 0.0                    # fraction of crops in other light; half as many are blurred, or noisy or compressed
  sampling:
    anchors: 64                    # per crop, for the proposal loss; at most half are positive
    anchor_iou: [0.3, 0.7]         # negative below the first, positive from the second
    proposals: 64                  # per crop, to sample RoIs from
    regions: 16                    # RoIs per crop, for the RoI head; msp_rfcn takes the hardest
    region_iou: [0.5, 0.5]         # negative below the first, positive from the second
    positive_share: 0.25           # recon_rcnn: of the RoIs, at most
    patches: null                  # per crop, the best-fitting positives to redraw; null: all
  detection:                       # saved with the model
    image_size: 192                # the longer side is scaled to this; auto: fitted to the hands
    coarse_size: 96                # large hands are sought in a second view of this size; null: one view
    antialias: true                # false: resize without averaging, which is quicker
    se_window: null                # squeeze-and-excitation averages squares of this side; null: the whole image
    anchor_sizes: [24.0, 80.0]     # smallest and largest, in pixels at image_size; or auto
    candidates: 200                # best anchors per image, before NMS
    proposal_nms: 0.7              # NMS threshold of the RPN's proposals
    proposals: 50                  # per image, for the RoI head
    nms: 0.4                       # NMS threshold of the detections
    voting: null                   # IoU from which boxes that NMS drops are averaged into the kept one; null: none
    max_hands: 100                 # per image
