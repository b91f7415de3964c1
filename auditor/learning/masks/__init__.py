"""Action masks: learned (TAM) and hand-crafted."""
