"""What an image may cost. Each limit lies above real use, such as a phone's 108 megapixels."""

MAX_BYTES = 50 * 2**20
MAX_PIXELS = 120_000_000
MAX_FRAMES = 1000
MAX_PIXELS_IN_ALL_FRAMES = 250_000_000
MAX_SECONDS = 60  # For each rendition.
MAX_MEMORY_BYTES = 2 * 2**30

# Twice the width of the widest mails, and enough to leave a Full HD background as it is.
WIDEST_RENDITION = 2048
