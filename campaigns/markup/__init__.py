"""Turns a template's output, be it Markdown, MJML or HTML, into one HTML document."""
