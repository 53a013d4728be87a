"""Train acoustic models and text priors."""
