"""How a report is shown: as JSON, as CSV, and as HTML with charts, for commands and the web alike."""
