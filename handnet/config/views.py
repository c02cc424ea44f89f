"""The views that a labelling model takes. It imports nothing, so that `--help` stays quick."""

VIEWS = ((1.0, False), (1.0, True), (0.7, True), (1.4, False))  # scale, and whether mirrored
MAX_VIEWS = len(VIEWS)
