"""All that Postroom holds on one person, across every package: showing it, and erasing it."""
