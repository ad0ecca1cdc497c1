"""Report text to sections."""
