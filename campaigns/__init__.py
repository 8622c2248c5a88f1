"""What is said and when: sources, templates, compiling to wire bytes, and the schedule."""
