"""The training loop and its objectives, decoding, and suites."""
