"""Tracked links, the open pixel and UTM parameters."""
