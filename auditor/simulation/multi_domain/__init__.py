"""Dialogues that span several domains, with users who fall back on second choices (as in MultiWOZ)."""
