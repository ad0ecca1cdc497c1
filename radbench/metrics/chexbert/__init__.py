"""F1-CheXbert, with inference code of its own."""
