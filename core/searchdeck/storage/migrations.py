"""The ledger's schema, as migrations from an empty file to the current format.

Times are seconds since the epoch. No table holds an API key. A released migration is never changed.
"""

from sqlite3 import Connection

QUARTER_SECONDS = 900
"""Requests are summed by the quarter of an hour, on which every time zone's midnight falls."""

DAY_SECONDS = 86_400
"""Free allowance usage is also summed by the day, because every call reads it."""

_TO_FORMAT_1 = """
CREATE TABLE calls (
    at REAL NOT NULL, provider TEXT NOT NULL, key_id TEXT NOT NULL, kind TEXT NOT NULL,
    origin TEXT NOT NULL, outcome TEXT NOT NULL, latency_seconds REAL NOT NULL, cost REAL,
    tokens INTEGER, instead_of TEXT
);
CREATE INDEX calls_by_provider ON calls (provider, at);
CREATE INDEX calls_by_origin ON calls (origin, kind, at);
CREATE TABLE imported_months (
    provider TEXT, month TEXT, calls INTEGER NOT NULL, PRIMARY KEY (provider, month)
);
CREATE TABLE readings (
    provider TEXT, key_id TEXT, asked_at REAL, read_at REAL, account TEXT, failure TEXT,
    PRIMARY KEY (provider, key_id)
);
CREATE TABLE reading_requests (at REAL NOT NULL, provider TEXT NOT NULL, key_id TEXT NOT NULL);
CREATE TABLE holds (
    provider TEXT, key_id TEXT, cause TEXT NOT NULL, until REAL NOT NULL, strikes INTEGER NOT NULL,
    PRIMARY KEY (provider, key_id)
);
CREATE TABLE alerts (subject TEXT, kind TEXT, period TEXT NOT NULL, PRIMARY KEY (subject, kind));
CREATE TABLE hosts (
    dsh_home TEXT, profile TEXT, seen_at REAL NOT NULL, report TEXT NOT NULL,
    PRIMARY KEY (dsh_home, profile)
);
CREATE TABLE workers (id TEXT PRIMARY KEY, dsh_home TEXT NOT NULL, profile TEXT NOT NULL);
"""


def _build_call_log_insert(row: str) -> str:
    """Return SQL that logs the request `row` as a call with one attempt; format 1 stored only
    requests.
    """
    return f"""
    INSERT INTO call_log (at, caller, kind, provider, outcome, latency_seconds, attempts)
    SELECT {row}.at, {row}.origin, {row}.kind,
        CASE WHEN {row}.outcome IN ('ok', 'cached') THEN {row}.provider END,
        {row}.outcome, {row}.latency_seconds,
        json_array(json_object(
            'provider', {row}.provider, 'outcome', {row}.outcome,
            'sent', json(CASE {row}.outcome WHEN 'cached' THEN 'false' ELSE 'true' END),
            'key_id', {row}.key_id, 'latency_seconds', {row}.latency_seconds
        ))"""


def _build_cost_columns(row: str) -> str:
    """Return SQL for the cost columns of `row`.

    A format 1 row has no currency, and an unknown cost unless it used no units.
    """
    return f"""
    coalesce({row}.currency, ''), coalesce({row}.estimate, 0),
    {row}.estimate IS NULL AND ({row}.currency IS NOT NULL OR {row}.cost IS NOT 0), {row}.drawn"""


_TO_FORMAT_2 = f"""
ALTER TABLE calls ADD COLUMN sent INTEGER;
ALTER TABLE calls ADD COLUMN on_draft INTEGER NOT NULL DEFAULT 0;
ALTER TABLE calls ADD COLUMN estimate REAL;
ALTER TABLE calls ADD COLUMN currency TEXT;
ALTER TABLE calls ADD COLUMN charge REAL;
ALTER TABLE calls ADD COLUMN drawn REAL NOT NULL DEFAULT 0;
DROP INDEX calls_by_origin;
CREATE INDEX pending_calls ON calls (provider, at) WHERE outcome = 'pending';

CREATE TABLE call_log (
    id INTEGER PRIMARY KEY, at REAL NOT NULL, caller TEXT NOT NULL, kind TEXT NOT NULL,
    provider TEXT, outcome TEXT NOT NULL, latency_seconds REAL NOT NULL, attempts TEXT NOT NULL,
    detour TEXT
);
CREATE TABLE call_texts (
    call_id INTEGER PRIMARY KEY, at REAL NOT NULL, subject TEXT NOT NULL, details TEXT NOT NULL
);
CREATE INDEX call_texts_by_time ON call_texts (at);
CREATE TABLE erasures (token BLOB NOT NULL);
{_build_call_log_insert("calls")} FROM calls WHERE outcome != 'pending' ORDER BY at, rowid;
CREATE INDEX call_log_by_caller ON call_log (caller, kind);
CREATE TRIGGER log_old_request AFTER INSERT ON calls
WHEN NEW.sent IS NULL AND NEW.outcome != 'pending'
BEGIN {_build_call_log_insert("NEW")}; END;

CREATE TABLE sums (
    provider TEXT, quarter INTEGER, key_id TEXT, kind TEXT, outcome TEXT, sent INTEGER,
    on_draft INTEGER, requests INTEGER NOT NULL, units REAL NOT NULL, tokens INTEGER NOT NULL,
    currency TEXT, estimate REAL NOT NULL, unpriced INTEGER NOT NULL, drawn REAL NOT NULL,
    PRIMARY KEY (provider, quarter, key_id, kind, outcome, sent, on_draft, currency)
) WITHOUT ROWID;
INSERT INTO sums
SELECT provider, CAST(at / {QUARTER_SECONDS} AS INTEGER), key_id, kind, outcome, 1, 0,
    count(*), total(coalesce(cost, 1)), coalesce(sum(tokens), 0),
    '', 0, sum(cost IS NOT 0), 0
FROM calls WHERE outcome != 'pending' GROUP BY 1, 2, 3, 4, 5;
CREATE TABLE draws (
    provider TEXT, day INTEGER, key_id TEXT, kind TEXT, drawn REAL NOT NULL,
    old_units REAL NOT NULL, PRIMARY KEY (provider, day, key_id, kind)
) WITHOUT ROWID;
INSERT INTO draws
SELECT provider, quarter * {QUARTER_SECONDS} / {DAY_SECONDS}, key_id, kind, 0, total(units)
FROM sums GROUP BY 1, 2, 3, 4;
CREATE TRIGGER sum_request AFTER INSERT ON calls WHEN NEW.outcome != 'pending'
BEGIN
    INSERT INTO sums VALUES (
        NEW.provider, CAST(NEW.at / {QUARTER_SECONDS} AS INTEGER), NEW.key_id, NEW.kind,
        NEW.outcome, coalesce(NEW.sent, 1), NEW.on_draft,
        1, coalesce(NEW.cost, 1), coalesce(NEW.tokens, 0), {_build_cost_columns("NEW")}
    ) ON CONFLICT (provider, quarter, key_id, kind, outcome, sent, on_draft, currency) DO UPDATE
    SET requests = requests + 1, units = units + excluded.units, tokens = tokens + excluded.tokens,
        estimate = estimate + excluded.estimate, unpriced = unpriced + excluded.unpriced,
        drawn = drawn + excluded.drawn;
    INSERT INTO draws VALUES (
        NEW.provider, CAST(NEW.at / {DAY_SECONDS} AS INTEGER), NEW.key_id, NEW.kind,
        NEW.drawn, coalesce(NEW.cost, 1) * (NEW.currency IS NULL)
    ) ON CONFLICT (provider, day, key_id, kind) DO UPDATE
    SET drawn = drawn + excluded.drawn, old_units = old_units + excluded.old_units;
END;
CREATE VIEW tallies AS
SELECT * FROM sums
UNION ALL
SELECT provider, CAST(at / {QUARTER_SECONDS} AS INTEGER), key_id, kind, outcome, 1, on_draft,
    1, coalesce(cost, 1), 0, {_build_cost_columns("calls")}
FROM calls INDEXED BY pending_calls WHERE outcome = 'pending';

CREATE TABLE cooldowns (
    provider TEXT, key_id TEXT, kind TEXT, cause TEXT NOT NULL, since REAL NOT NULL,
    until REAL NOT NULL, is_end_known INTEGER NOT NULL, strikes INTEGER NOT NULL,
    setup TEXT NOT NULL, PRIMARY KEY (provider, key_id, kind)
);
INSERT INTO cooldowns
SELECT provider, key_id,
    CASE WHEN key_id = '*' AND cause != 'client_refused' THEN 'search' ELSE '' END,
    cause,
    coalesce((
        SELECT max(at) FROM calls WHERE provider = holds.provider AND outcome = holds.cause
    ), 0),
    until, cause IN ('spent', 'rate_limited'), strikes, ''
FROM holds;
"""

# SQLite rewrites triggers for a renamed table, but it cannot rename an index.
_TO_FORMAT_3 = f"""
DROP TRIGGER log_old_request;
DROP TABLE holds;
DROP TABLE workers;

DROP VIEW tallies;
DROP INDEX calls_by_provider;
DROP INDEX pending_calls;
ALTER TABLE calls RENAME TO requests;
CREATE INDEX requests_by_provider ON requests (provider, at);
CREATE INDEX pending_requests ON requests (provider, at) WHERE outcome = 'pending';
CREATE VIEW tallies AS
SELECT * FROM sums
UNION ALL
SELECT provider, CAST(at / {QUARTER_SECONDS} AS INTEGER), key_id, kind, outcome, 1, on_draft,
    1, coalesce(cost, 1), 0, {_build_cost_columns("requests")}
FROM requests INDEXED BY pending_requests WHERE outcome = 'pending';

CREATE TABLE observations (
    caller TEXT, kind TEXT, is_chinese INTEGER, at REAL NOT NULL, observation TEXT NOT NULL,
    PRIMARY KEY (caller, kind, is_chinese)
) WITHOUT ROWID;
CREATE TABLE verified_keys (
    provider TEXT, key_id TEXT, url_fingerprint TEXT,
    PRIMARY KEY (provider, key_id, url_fingerprint)
) WITHOUT ROWID;

CREATE TABLE rate_limits (
    provider TEXT, key_id TEXT, sent_at REAL NOT NULL DEFAULT 0, reported_rate REAL,
    PRIMARY KEY (provider, key_id)
);

ALTER TABLE cooldowns RENAME TO old_cooldowns;
CREATE TABLE cooldowns (
    provider TEXT, key_id TEXT, kind TEXT, cause TEXT NOT NULL, since REAL NOT NULL,
    until REAL NOT NULL, is_end_known INTEGER NOT NULL, strikes INTEGER NOT NULL,
    setup TEXT NOT NULL, proxy TEXT NOT NULL DEFAULT '*',
    PRIMARY KEY (provider, key_id, kind, proxy)
);
INSERT INTO cooldowns SELECT *, '*' FROM old_cooldowns;
DROP TABLE old_cooldowns;
"""

_MIGRATIONS = (_TO_FORMAT_1, _TO_FORMAT_2, _TO_FORMAT_3)
FORMAT = len(_MIGRATIONS)


def read_format_version(connection: Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def migrate_database(connection: Connection) -> None:
    """Run all pending migrations in one transaction.

    The caller must exclude other Searchdeck processes.
    """
    script = "".join(_MIGRATIONS[read_format_version(connection) :])
    connection.execute("PRAGMA journal_mode = WAL")
    connection.executescript(f"BEGIN IMMEDIATE; {script} PRAGMA user_version = {FORMAT}; COMMIT;")
