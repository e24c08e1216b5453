"""Traces of how recent enrolments opened, by which an announcement is recognised."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

KEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "openings",
        sa.Column("key", KEY, autoincrement=False, nullable=False),
        sa.Column("speaker_key", KEY, nullable=True),
        sa.Column("sample_key", KEY, nullable=True),
        sa.Column("group_name", sa.Text(), nullable=True),
        sa.Column("is_in_sample", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("trace", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["sample_key"], ["samples.key"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["speaker_key"], ["speakers.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("ix_openings_speaker_key", "openings", ["speaker_key"])
    op.create_index("ix_openings_sample_key", "openings", ["sample_key"])
    op.create_index("ix_openings_group_name", "openings", ["group_name"])
