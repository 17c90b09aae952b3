"""Trains the networks of the automatic model, and measures them on families of datasets left out of training."""
