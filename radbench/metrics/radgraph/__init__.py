"""The RadGraph score, with inference code of its own."""
