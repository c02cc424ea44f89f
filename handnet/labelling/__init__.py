"""Labels from a model: for a new dataset, and from a teacher to its student."""
