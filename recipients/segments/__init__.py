"""Segments: a small filter language, compiled to SQL in which every value is a parameter."""
