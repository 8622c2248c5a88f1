"""What became of campaigns: where each stands, its report, and the recipients behind its figures."""
