"""Train acoustic models and text priors.

There are three recipes: `recipe` (a model like the built-in one), `finetune` (a Hugging Face checkpoint) and `prior`.
The other modules serve them.
"""
