"""What the demo makes up: readers and their mail server."""
