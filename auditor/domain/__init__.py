"""Slots, tables, matching, information gain and goals."""
