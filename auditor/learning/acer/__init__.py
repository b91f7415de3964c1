"""Actor-critic with experience replay (Wang et al. 2017)."""
