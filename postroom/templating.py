"""How Postroom's own pages are rendered. Campaigns have a sandbox of their own."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from postroom.words import counted, duration


def page_templates(folder: Path) -> Environment:
    templates = Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"number": "{:,}".format, "counted": counted, "duration": duration}
    return templates
