"""The belief-state simulator of the TAM paper: an agenda-based user, heard through N-best lists."""
