"""Who may use the web pages and the API, and what they did."""
