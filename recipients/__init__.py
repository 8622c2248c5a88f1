"""Who may be mailed: lists, import and export, consent and suppression."""
