"""The front of Postroom: settings, database start-up, commands and pages."""
