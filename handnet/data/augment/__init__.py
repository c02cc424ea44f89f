"""The parts that a training crop is made from."""
