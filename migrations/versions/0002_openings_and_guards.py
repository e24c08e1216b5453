"""How recent enrolments opened, a count of replays, leases on calls, and whom an answer names."""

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

    op.add_column(
        "speakers", sa.Column("replays", sa.Integer(), nullable=False, server_default="0")
    )

    op.add_column("answers", sa.Column("call_id", sa.Text(), nullable=True))
    op.add_column("answers", sa.Column("leased_until", sa.Double(), nullable=True))
    op.create_index("ix_answers_call_id", "answers", ["call_id"])
    op.execute("UPDATE answers SET call_id = substr(name, 6) WHERE substr(name, 1, 4) = 'call'")
    op.create_table(
        "answer_mentions",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("speaker_key", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["name"], ["answers.name"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("name", "speaker_key"),
    )
    op.create_index("ix_answer_mentions_speaker_key", "answer_mentions", ["speaker_key"])
