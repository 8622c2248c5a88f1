"""A mistake in the author's markup, which no recipient's values are to blame for."""

from campaigns.templates.assembly import TemplateError


class MarkupError(TemplateError):
    def __init__(self, message: str, near: str = "") -> None:
        super().__init__(message)
        self.near = near
        """Text of the output, by which the place in the template can be found."""
