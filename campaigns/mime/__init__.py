"""The bytes of a mail as they go on the wire."""
