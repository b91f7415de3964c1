"""Findings and statistics over stored logs."""
