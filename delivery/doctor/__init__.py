"""Checks all that mail needs on its way to an inbox, and says how to mend what is wrong."""
