"""The default learner: one small network scores every action by what it is about."""
