CREATE TABLE IF NOT EXISTS blocks (
    name TEXT PRIMARY KEY,
    description TEXT NOT NULL,
    path TEXT,
    inputs JSONB,
    outputs JSONB,
    exclude JSONB,
    skip_validators JSONB,
    validators JSONB,
    test_data TEXT,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS entities (
    name TEXT PRIMARY KEY,
    fields JSONB NOT NULL,
    optional JSONB,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS semantics (
    name TEXT PRIMARY KEY,
    description TEXT NOT NULL,
    extraction_hint TEXT,
    schema JSONB,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS config (
    key TEXT PRIMARY KEY,
    value JSONB NOT NULL,
    updated_at TEXT NOT NULL
);
