"""From Arabic as people type it to the standard words that they may have said."""
