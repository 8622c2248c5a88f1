"""How the queue and its senders are doing."""
