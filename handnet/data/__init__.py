"""Getting, reading, converting and augmenting datasets."""
