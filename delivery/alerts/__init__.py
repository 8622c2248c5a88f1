"""Tells the operator, by mail and by webhook."""
