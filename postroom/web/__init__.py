"""What `postroom serve` offers: public pages, the API, and the pages for those who sign in."""
