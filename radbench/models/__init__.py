"""The networks and the simple baselines."""
