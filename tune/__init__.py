"""The search over settings: `python -m tune`."""

import pipelines  # noqa: F401 (it configures Ray, before anything here imports that)
