"""Writing a dataset as labelling tools and other trainers import it."""
