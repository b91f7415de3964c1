"""Grids of training runs, and their statistics."""
