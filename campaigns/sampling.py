"""What only rendering tells of gathered content: bad markup, and how wide its images are shown."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from campaigns.content import Content
from campaigns.definition import SomeWording, Wording
from campaigns.files import file_size
from campaigns.folders import attachment_names
from campaigns.gathering import limit_carried
from campaigns.images import limits
from campaigns.images.showing import Showing
from campaigns.images.store import image_bytes, produce
from campaigns.markup.errors import MarkupError
from campaigns.rendering import Renderer
from campaigns.templates.assembly import TemplateError
from recipients.database import Database

ANY_PUBLIC_URL = "https://example.org"
"""For rendering a mail that nobody gets."""


def learn_from(
    db: Database, content: Content[SomeWording], samples: Iterable[dict[str, Any]]
) -> Content[SomeWording]:
    """Renders a few mails, to find mistakes in the markup and the widths that images are shown at."""
    renderer = Renderer(content, ANY_PUBLIC_URL)
    shown: set[Showing] = set()
    for fields in samples:
        try:
            shown.update(renderer.shape(fields)[0].images)
        except MarkupError:
            raise
        except TemplateError:
            continue  # It may be this recipient's alone. The check will tell.
    widths = produce_shown(db, content, shown)
    embedded = {
        name: max(widths.get(name, {None}), key=lambda width: width or limits.WIDEST_RENDITION)
        for name in content.embedded
    }
    size_bytes = sum(len(image_bytes(db, content.images[n], embedded[n])) for n in embedded)
    attached = attachment_names(content.definition)
    limit_carried(size_bytes + sum(file_size(db, content.files[name]) for name in attached))
    return replace(content, embedded=embedded)


def produce_shown(
    db: Database, content: Content[Wording], shown: Iterable[Showing]
) -> dict[str, set[int | None]]:
    widths = defaultdict(set)
    for showing in shown:
        widths[showing.name].add(showing.width)
    for name in sorted(widths):
        produce(db, content.images[name], widths[name])
    return widths
