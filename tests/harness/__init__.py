"""What tests run on: a home driven through its commands, and mail servers on loopback."""
