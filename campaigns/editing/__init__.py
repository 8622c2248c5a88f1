"""What the app's editor writes: a manuscript, which reaches nobody until it is made a revision."""
