"""The costly work on a rendered HTML body, which is done once per shape."""
