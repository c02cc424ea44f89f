# Pretraining. It has a file of its own so that `dvc repro` runs it only when fine-tuning needs it.
stages:
  download-pretrain:
    cmd: python -m pipelines.download pretrain
    wdir: ..
    params:
      - pretrain.source
      - pretrain.sha256
    deps:
      - work/inputs/pretrain-download.json
    outs:
      - work/pretrain/raw/.digest: {cache: false}

  convert-pretrain:
    cmd: python -m pipelines.convert pretrain
    wdir: ..
    params:
      - pretrain.split
    deps:
      - work/inputs/pretrain-convert.json
      - work/pretrain/raw/.digest
    outs:
      - work/pretrain/dataset: {cache: false}

  teach-pretrain:
    cmd: python -m pipelines.teach pretrain
    wdir: ..
    deps:
      - work/inputs/pretrain-teach.json
      - work/pretrain/dataset
    outs:
      - work/pretrain/taught: {cache: false}

  train-pretrain:
    cmd: python -m pipelines.train pretrain
    wdir: ..
    params:
      - seed
      - model
      - pretrain.epochs
      - pretrain.crops_per_epoch
      - pretrain.batch_size
      - pretrain.accumulation
      - pretrain.patience
      - pretrain.optimizer
      - pretrain.schedule
      - pretrain.loss
      - pretrain.augment
      - pretrain.sampling
      - pretrain.detection
    deps:
      - work/inputs/pretrain-train.json
      - work/pretrain/dataset
      - work/pretrain/taught
    outs:
      - outputs/pretrain/model
      - outputs/pretrain/run
    metrics:
      - reports/pretrain/validation.json: {cache: false}
    plots:
      - reports/pretrain/losses.json: {cache: false, x: step, y: total}
      - reports/pretrain/epochs.json: {cache: false, x: epoch, y: mAP}

  evaluate-pretrain:
    cmd: python -m pipelines.evaluate pretrain
    wdir: ..
    deps:
      - work/inputs/pretrain-evaluate.json
      - work/pretrain/dataset
      - work/pretrain/taught
      - outputs/pretrain/model
    outs:
      - reports/pretrain/pictures: {cache: false}
      - reports/pretrain/attributes.json: {cache: false}
    metrics:
      - reports/pretrain/metrics.json: {cache: false}
    plots:
      - reports/pretrain/precision_recall.json: {cache: false, x: recall, y: precision_at_50}
      - reports/pretrain/recall_fppi.json: {cache: false, x: fppi, y: recall}
      - reports/pretrain/proposals.json: {cache: false, x: proposals, y: recall}

  register-pretrain:
    cmd: python -m pipelines.register pretrain
    wdir: ..
    always_changed: true
    params:
      - pretrain.name
    deps:
      - work/inputs/pretrain-register.json
      - work/pretrain/dataset
      - work/pretrain/taught
      - outputs/pretrain/model
      - outputs/pretrain/run
      - reports/pretrain/metrics.json
      - reports/pretrain/pictures
    outs:
      - work/start/from-pretrain/model.json: {cache: false}

plots:
  - ../reports/pretrain/pictures
