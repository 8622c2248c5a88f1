"""Images in mails: where a template shows them, their renditions, and uploads."""
