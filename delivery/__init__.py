"""Getting mail there: the run lock, the ledger, SMTP, the retry queue, pacing and reports."""
