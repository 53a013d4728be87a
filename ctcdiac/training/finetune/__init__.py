"""Fine-tune a Hugging Face CTC checkpoint to write marks, as Marew, Keleg and Aldarmaki do."""

from .run import finetune

__all__ = ["finetune"]
