"""A CheXpert-style rule labeler, and the metric built on it."""
