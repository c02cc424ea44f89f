site_name: handnet
site_dir: build/site
strict: true
hooks: [docs/hooks.py]
exclude_docs: "*.py*"
validation: {omitted_files: warn, anchors: warn, unrecognized_links: warn}
theme: {name: material, font: false}
markdown_extensions: [def_list, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            show_signature_annotations: true
            filters: ["!^_", "^__call__$"]
nav:
  - Home: index.md
  - Train: [own-data.md, sources.md, labelling.md, pipeline.md, data.md, training.md, attributes.md, headings.md, search.md, cluster.md]
  - Use: [evaluation.md, detecting.md, export.md, registry.md]
  - Models: [nano.md, recon-rcnn.md, msp-rfcn.md, ablation.md, results.md]
  - Reference: [api.md, settings.md, contributing.md, citations.md]
