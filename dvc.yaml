# Fine-tuning. It pulls in pretraining (pipelines/dvc.yaml) when finetune.start is `pretrain`.
#
# The files in work/inputs/ hold the digests of each stage's code, settings and local source.
# `params` lists only keys that every params.yaml has, since DVC refuses one that is missing.
# Datasets, and pictures of them, stay out of DVC's cache, so that `dvc push` never uploads them.
# Nor does DVC read their images (see .dvcignore): each folder's `.digest` stands for them.
stages:
  inputs:
    cmd: python -m pipelines.inputs
    always_changed: true
    outs:
      - work/inputs: {cache: false}

  download-finetune:
    cmd: python -m pipelines.download finetune
    params:
      - finetune.source
      - finetune.sha256
    deps:
      - work/inputs/finetune-download.json
    outs:
      - work/finetune/raw/.digest: {cache: false}

  convert-finetune:
    cmd: python -m pipelines.convert finetune
    params:
      - finetune.split
    deps:
      - work/inputs/finetune-convert.json
      - work/finetune/raw/.digest
    outs:
      - work/finetune/dataset: {cache: false}

  teach-finetune:
    cmd: python -m pipelines.teach finetune
    deps:
      - work/inputs/finetune-teach.json
      - work/finetune/dataset
    outs:
      - work/finetune/taught: {cache: false}

  train-finetune:
    cmd: python -m pipelines.train finetune
    params:
      - seed
      - model
      - finetune.start
      - finetune.epochs
      - finetune.crops_per_epoch
      - finetune.batch_size
      - finetune.accumulation
      - finetune.patience
      - finetune.optimizer
      - finetune.schedule
      - finetune.loss
      - finetune.augment
      - finetune.sampling
      - finetune.detection
    deps:
      - work/inputs/finetune-train.json
      - work/finetune/dataset
      - work/finetune/taught
      - work/start/from-${finetune.start}/model.json
    outs:
      - outputs/finetune/model
      - outputs/finetune/run
    metrics:
      - reports/finetune/validation.json: {cache: false}
    plots:
      - reports/finetune/losses.json: {cache: false, x: step, y: total}
      - reports/finetune/epochs.json: {cache: false, x: epoch, y: mAP}

  evaluate-finetune:
    cmd: python -m pipelines.evaluate finetune
    deps:
      - work/inputs/finetune-evaluate.json
      - work/finetune/dataset
      - work/finetune/taught
      - outputs/finetune/model
    outs:
      - reports/finetune/pictures: {cache: false}
      - reports/finetune/attributes.json: {cache: false}
    metrics:
      - reports/finetune/metrics.json: {cache: false}
    plots:
      - reports/finetune/precision_recall.json: {cache: false, x: recall, y: precision_at_50}
      - reports/finetune/recall_fppi.json: {cache: false, x: fppi, y: recall}
      - reports/finetune/proposals.json: {cache: false, x: proposals, y: recall}

  register-finetune:
    cmd: python -m pipelines.register finetune
    always_changed: true
    params:
      - finetune.name
    deps:
      - work/inputs/finetune-register.json
      - work/finetune/dataset
      - work/finetune/taught
      - outputs/finetune/model
      - outputs/finetune/run
      - reports/finetune/metrics.json
      - reports/finetune/pictures

plots:
  - reports/finetune/pictures
