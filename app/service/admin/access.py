"""Who is calling, and what their key allows."""

import secrets
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum

from app.errors import Forbidden, NotFound, Unauthorized
from app.store import api_keys, audit
from app.store.api_keys import ApiKey
from app.store.database import Database, Session

ADMINISTRATOR_ID = "administrator"


class Permission(StrEnum):
    ENROL = "enrol"
    VERIFY = "verify"
    IDENTIFY = "identify"


@dataclass(frozen=True)
class Caller:
    key_id: str
    permissions: Collection[str] = ()
    #: The one group that the key is confined to.
    group: str | None = None
    request_id: str | None = None

    @classmethod
    def holding(cls, key: ApiKey) -> Caller:
        return cls(key.key_id, key.permissions, key.group)

    @property
    def is_administrator(self) -> bool:
        return self.key_id == ADMINISTRATOR_ID

    def may(self, permission: Permission) -> bool:
        return self.is_administrator or permission in self.permissions

    def require(self, permission: Permission) -> None:
        """Refuse a caller who lacks the permission."""
        if not self.may(permission):
            raise Forbidden(f"This key lacks the `{permission}` permission. Use one that has it.")

    def require_administrator(self, to: str = "do this") -> None:
        if not self.is_administrator:
            raise Forbidden(f"Only the administrator's key may {to}.")

    def sees(self, group: str | None) -> bool:
        """Whether the speakers of that group exist for this caller."""
        return self.group in (None, group)

    def scope(self, group: str | None) -> str | None:
        """The group that a request works in: the one it asks for, or else the key's own."""
        if group is not None and not self.sees(group):
            raise Forbidden(f"This key is confined to the group {self.group!r}.")
        return group or self.group

    def require_valid(self, session: Session) -> None:
        """Refuse a key that was revoked since it was shown."""
        if self.key_id != ADMINISTRATOR_ID and not api_keys.is_valid(session, self.key_id):
            raise Unauthorized("The key was revoked. Use a valid one.")

    @contextmanager
    def writing(self, database: Database) -> Iterator[Session]:
        """A transaction on this caller's authority, which holds until it commits."""
        with database.write() as session:
            self.require_valid(session)
            yield session

    def record(
        self, session: Session, action: str, speaker_id: str | None, **facts: object
    ) -> None:
        """Add to the audit trail, in the transaction that does the deed."""
        facts["request_id"] = self.request_id
        audit.append(session, action, self.key_id, speaker_id, facts)


ADMINISTRATOR = Caller(ADMINISTRATOR_ID)


def caller_with(database: Database, secret: str) -> Caller:
    """The holder of an issued key. It is looked up each time, so a revocation holds at once."""
    with database.read() as session:
        key = api_keys.by_secret(session, secret)
    if key is None:
        raise Unauthorized("The key is unknown or was revoked. Send a valid one.")
    return Caller.holding(key)


def issue_key(
    database: Database,
    caller: Caller,
    label: str | None,
    permissions: Collection[Permission],
    group: str | None,
) -> tuple[ApiKey, str]:
    """A new key and its secret, which is not stored and cannot be shown again."""
    names = sorted({permission.value for permission in permissions})
    key = ApiKey(secrets.token_hex(6), label, names, group, time.time())
    secret = f"vox_{secrets.token_hex(32)}"
    with caller.writing(database) as session:
        api_keys.insert(session, key, secret)
        caller.record(session, "issue_key", None, subject=key.key_id)
    return key, secret


def list_keys(database: Database) -> list[ApiKey]:
    """Every issued key, revoked or not, oldest first."""
    with database.read() as session:
        return api_keys.every(session)


def revoke_key(database: Database, caller: Caller, key_id: str) -> None:
    """Revoke a key. No write commits on its authority after this one."""
    with caller.writing(database) as session:
        if not api_keys.revoke(session, key_id):
            raise NotFound(f"No key has the id {key_id!r}. List the keys to see their ids.")
        caller.record(session, "revoke_key", None, subject=key_id)
