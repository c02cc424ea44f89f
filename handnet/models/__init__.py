"""The networks. They see tensors, and know nothing of files or datasets."""
