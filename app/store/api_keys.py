"""API keys other than the administrator's. Only their digests are stored."""

import hashlib
import time
from dataclasses import dataclass

from sqlalchemy import RowMapping, bindparam, func, select, update

from app.store.database import Session
from app.store.tables import api_keys


@dataclass(frozen=True)
class ApiKey:
    key_id: str
    label: str | None
    permissions: list[str]
    group: str | None
    created_at: float
    revoked_at: float | None = None


_VALID = select(api_keys).where(api_keys.c.revoked_at.is_(None))
_BY_DIGEST = _VALID.where(api_keys.c.digest == bindparam("digest"))
_HOLD = _VALID.where(api_keys.c.key_id == bindparam("key_id")).with_for_update(read=True)


def digest_of_secret(secret: str) -> str:
    # A fast hash is enough: the secrets are 256 random bits, not passwords.
    return hashlib.sha256(secret.encode()).hexdigest()


def insert(session: Session, key: ApiKey, secret: str) -> None:
    row = {
        "key_id": key.key_id,
        "digest": digest_of_secret(secret),
        "label": key.label,
        "permissions": " ".join(key.permissions),
        "group_name": key.group,
        "created_at": key.created_at,
    }
    session.insert(api_keys, row)


def by_secret(session: Session, secret: str) -> ApiKey | None:
    return next(map(_key, session.rows(_BY_DIGEST, digest=digest_of_secret(secret))), None)


def is_valid(session: Session, key_id: str) -> bool:
    """Whether the key stands. If so, its revocation waits until this transaction ends."""
    return bool(session.rows(_HOLD, key_id=key_id))


def every(session: Session) -> list[ApiKey]:
    return [_key(row) for row in session.rows(select(api_keys).order_by(api_keys.c.created_at))]


def revoke(session: Session, key_id: str) -> bool:
    revoked_at = func.coalesce(api_keys.c.revoked_at, time.time())
    query = update(api_keys).where(api_keys.c.key_id == key_id).values(revoked_at=revoked_at)
    return session.run(query) > 0


def _key(row: RowMapping) -> ApiKey:
    return ApiKey(
        key_id=row["key_id"],
        label=row["label"],
        permissions=row["permissions"].split(),
        group=row["group_name"],
        created_at=row["created_at"],
        revoked_at=row["revoked_at"],
    )
