"""Mails that belong to no campaign, such as a password reset."""
