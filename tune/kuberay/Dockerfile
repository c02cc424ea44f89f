# From the project's folder: docker build -f tune/kuberay/Dockerfile -t IMAGE .
FROM python:3.14-slim

# KubeRay's health probes call wget, and torch.compile needs a compiler.
RUN apt-get update && apt-get install -y --no-install-recommends wget g++ \
    && rm -rf /var/lib/apt/lists/*

# File by file, so that no data and no credentials get in.
WORKDIR /project
COPY pyproject.toml constraints.txt README.md dvc.yaml params.yaml data.dvc .gitignore .dvcignore ./
COPY .dvc/config .dvc/.gitignore .dvc/
COPY handnet handnet
COPY pipelines pipelines
COPY tune tune
RUN pip install --no-cache-dir --constraint constraints.txt .
