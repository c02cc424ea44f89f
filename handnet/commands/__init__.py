"""The commands of `handnet`. Each imports what it needs, so that `--help` is quick."""
