"""Original, warning and rescue transitions (DDR, section 3.3)."""
