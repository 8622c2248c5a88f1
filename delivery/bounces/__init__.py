"""What comes back after a relay has accepted a mail: bounces, complaints and automatic replies."""
