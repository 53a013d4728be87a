"""Between a transcript as it was typed and the standard words that were said.

`transcript` lists each word's forms, `choice` lets the audio pick among them, and `retype` brings what was found for
the chosen text back onto the typed characters.
"""
