"""What a route may need, and what each role has. A token has the scopes that it was given."""

from enum import StrEnum


class Scope(StrEnum):
    RECIPIENTS_READ = "recipients:read"
    RECIPIENTS_WRITE = "recipients:write"
    CAMPAIGNS_READ = "campaigns:read"
    CAMPAIGNS_WRITE = "campaigns:write"
    REPORTS_READ = "reports:read"
    QUEUE_READ = "queue:read"
    QUEUE_WRITE = "queue:write"
    QUEUE_TICK = "queue:tick"
    MAILS_SEND = "mails:send"
    ADMIN = "admin"
    """Users, tokens, the audit log and the doctor. No token has it."""


class Role(StrEnum):
    ADMIN = "admin"
    EDITOR = "editor"
    VIEWER = "viewer"


TOKEN_SCOPES = [scope for scope in Scope if scope is not Scope.ADMIN]
SCOPES_OF = {
    Role.ADMIN: frozenset(Scope),
    Role.EDITOR: frozenset(TOKEN_SCOPES),
    Role.VIEWER: frozenset(scope for scope in Scope if scope.endswith(":read")),
}
