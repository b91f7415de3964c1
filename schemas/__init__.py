"""Definitions of the stored tables. Data only."""
