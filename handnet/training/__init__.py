"""One training loop, for a plain process and for each of many workers alike."""
