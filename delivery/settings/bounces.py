"""[bounces]"""

from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from delivery.settings.base import Section
from recipients.addresses import parse_address, wire_form
from recipients.validation import with_input_errors

_MAX_VERP_STEM_BYTES = 21  # With "+" and an id of 42, the 64 that a local part may have.


class BounceSettings(Section):
    return_path: Annotated[str, AfterValidator(with_input_errors(parse_address))] | None = None
    verp: bool = False

    @model_validator(mode="after")
    def _check_verp(self) -> Self:
        if self.verp and not self.return_path:
            raise ValueError("verp needs a return_path")
        if (
            self.verp
            and len(str(self.return_path).rpartition("@")[0].encode()) > _MAX_VERP_STEM_BYTES
        ):
            raise ValueError(
                f"with verp, return_path has at most {_MAX_VERP_STEM_BYTES} characters before the @"
            )
        return self

    def envelope_sender(self, from_address: str, mail_id: str | None) -> str:
        if not self.return_path:
            return from_address
        local, _, domain = wire_form(self.return_path.strip()).rpartition("@")
        return f"{local}+{mail_id}@{domain}" if self.verp and mail_id else f"{local}@{domain}"
