"""The retry queue, which only failures enter."""
