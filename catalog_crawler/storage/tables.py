"""The ledger's tables. A change here needs a migration. Times are ISO 8601 text in UTC, which sorts."""

from sqlalchemy import JSON, BigInteger, Column, Double, ForeignKey, Index, Integer, MetaData, String, Table, Text

metadata = MetaData()
# For the ids of tables that grow with every run. SQLite numbers only an INTEGER, which there has 64 bits.
SERIAL = BigInteger().with_variant(Integer, "sqlite")

versions = Table(
    "versions",
    metadata,
    Column("source", String, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("checksum", String, nullable=False),
    Column("schema_ref", String, nullable=False, index=True),
    Column("definition", Text, nullable=False),
    Column("entry_text", Text, nullable=False),
    Column("contract_text", Text, nullable=False),
)

artifact_contracts = Table(
    "artifact_contracts",
    metadata,
    Column("source", String, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("artifact", String, primary_key=True),
    Column("schema_ref", String, nullable=False, index=True),
    Column("text", Text, nullable=False),
)

approvals = Table(
    "approvals",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("source", String, nullable=False, index=True),
    Column("number", Integer, nullable=False),
    Column("approved_by", String, nullable=False),
    Column("approved_at", String, nullable=False),
)

policies = Table(
    "policies",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("definition", Text, nullable=False),
    Column("text", Text, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("run_id", String, primary_key=True),
    Column("source", String, nullable=False),
    Column("version", Integer, nullable=False),
    Column("schema_ref", String, nullable=False),
    Column("state", String, nullable=False),
    Column("started_at", String, nullable=False),
    Column("finished_at", String),
    Column("collected_at", String, nullable=False),
    Column("records", BigInteger, nullable=False),
    Column("quarantined", BigInteger, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("files", Integer, nullable=False),
    Column("diagnosis", Text),
    Column("window", String),
    Column("route", String),
    Column("paid_requests", Integer, nullable=False),
    Column("fingerprint", String),
    Column("same_as", String),
    Column("replaces", String),
    Column("accepted_from", String),
    Column("attempt", Integer, nullable=False),
    Column("trace_id", String),
    Column("decision", String),
    Column("decided_by", String),
    Column("arguments", JSON, nullable=False),
    Column("hooks", JSON, nullable=False),
    Column("artifacts", JSON, nullable=False),
    Column("provenance", JSON, nullable=False),
    Column("witness", JSON(none_as_null=True)),
    Column("profile", JSON(none_as_null=True)),
    Column("parts", JSON(none_as_null=True)),
    Index("ix_runs_source", "source", "run_id"),
    Index("ix_runs_state", "source", "state", "collected_at"),
)

events = Table(
    "events",
    metadata,
    Column("id", SERIAL, primary_key=True),
    Column("run_id", String, ForeignKey("runs.run_id"), nullable=False, index=True),
    Column("kind", String, nullable=False),
    Column("field", String, nullable=False),
    Column("response", String, nullable=False),
    Column("detail", Text, nullable=False),
    Column("artifact", String, nullable=False),
)

items = Table(
    "items",
    metadata,
    Column("run_id", String, ForeignKey("runs.run_id"), primary_key=True),
    Column("item", String, primary_key=True),
    Column("source", String, nullable=False),
    Column("period", String),
    # Null for a file that was missing.
    Column("digest", String),
    Column("stamp", String),
    Column("headers", JSON, nullable=False),
    Column("files", JSON, nullable=False),
    Index("ix_items_item", "source", "item"),
    Index("ix_items_period", "source", "period"),
)

audit = Table(
    "audit",
    metadata,
    Column("id", SERIAL, primary_key=True),
    Column("at", String, nullable=False),
    Column("actor", String, nullable=False),
    Column("action", String, nullable=False),
    Column("subject", String, nullable=False, index=True),
    Column("detail", JSON, nullable=False),
)

baselines = Table(
    "baselines",
    metadata,
    Column("run_id", String, ForeignKey("runs.run_id"), primary_key=True),
    Column("artifact", String, primary_key=True),
    Column("source", String, nullable=False, index=True),
    Column("content", JSON, nullable=False),
)

repairs = Table(
    "repairs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("source", String, nullable=False, index=True),
    Column("artifact", String, nullable=False),
    Column("basis", String, nullable=False),
    Column("state", String, nullable=False),
    Column("found_in", String, ForeignKey("runs.run_id"), nullable=False),
    Column("found_at", String, nullable=False),
    Column("decided_by", String),
    Column("content", JSON, nullable=False),
)

repair_uses = Table(
    "repair_uses",
    metadata,
    Column("repair_id", Integer, ForeignKey("repairs.id"), primary_key=True),
    Column("run_id", String, ForeignKey("runs.run_id"), primary_key=True),
)

model_calls = Table(
    "model_calls",
    metadata,
    Column("id", SERIAL, primary_key=True),
    Column("at", String, nullable=False, index=True),
    Column("source", String, nullable=False),
    Column("run_id", String),
    Column("purpose", String, nullable=False),
    Column("model", String, nullable=False),
    Column("question", String, nullable=False, index=True),
    Column("outcome", String, nullable=False),
    Column("input_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
)

model_answers = Table(
    "model_answers",
    metadata,
    Column("question", String, primary_key=True),
    Column("answer", JSON, nullable=False),
)

route_spending = Table(
    "route_spending",
    metadata,
    Column("route", String, primary_key=True),
    Column("day", String, primary_key=True),
    Column("source", String, primary_key=True),
    Column("requests", Integer, nullable=False),
)

# Times here are seconds since the epoch, since they are added to.
budgets = Table(
    "budgets",
    metadata,
    Column("host", String, primary_key=True),
    Column("free_at", Double, nullable=False),
    Column("paused_until", Double, nullable=False),
    Column("rejected_at", Double, nullable=False),
    Column("slowed_to", Double, nullable=False),
)

route_choices = Table(
    "route_choices",
    metadata,
    Column("source", String, primary_key=True),
    Column("route", String, nullable=False),
    Column("since", Double, nullable=False),
)

proxy_rests = Table(
    "proxy_rests",
    metadata,
    Column("id", SERIAL, primary_key=True),
    Column("route", String, nullable=False),
    Column("proxy", String, nullable=False),
    Column("host", String, nullable=False),
    Column("until", Double, nullable=False),
)

dataset_jobs = Table(
    "dataset_jobs",
    metadata,
    Column("key", String, primary_key=True),
    Column("snapshot", String),
    Column("triggered_at", Double, nullable=False),
)

# What holds for the ledger as a whole, such as which zones it belongs to.
facts = Table(
    "facts",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", Text, nullable=False),
)

# What one machine keeps in small files, and several must share.
memos = Table(
    "memos",
    metadata,
    Column("name", String, primary_key=True),
    Column("content", Text, nullable=False),
)

# The files that retention has removed.
expiries = Table(
    "expiries",
    metadata,
    Column("run_id", String, ForeignKey("runs.run_id"), primary_key=True),
    Column("zone", String, primary_key=True),
    Column("at", String, nullable=False),
)
