"""Simulated users, trackers and state features, compiled over integer arrays."""
