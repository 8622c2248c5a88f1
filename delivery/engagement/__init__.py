"""Opens and clicks: telling people from machines, recording them, and their totals."""
