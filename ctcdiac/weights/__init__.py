"""What the built-in acoustic model and the text prior share: storing their weights, and running them fast."""
