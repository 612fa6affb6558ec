//! SQL on real databases.

use serde_json::{Value, json};

use crate::yard::{TestYard, provided};

const QUERY: &str = "bot-sql::querySql";
const EXECUTE: &str = "bot-sql::executeSql";

/// What holds on both. `place` is the part of the input that picks the database, and `first` a statement's first parameter.
fn keeps_its_limits(yard: &TestYard, place: &Value, first: &str) {
    let input = |query: &str, mut rest: Value| {
        rest.as_object_mut().unwrap().extend(place.as_object().unwrap().clone());
        rest["query"] = json!(query);
        rest
    };
    let (read, write) = (
        |query: &str, rest| yard.call(QUERY, input(query, rest)),
        |query: &str, rest| yard.call(EXECUTE, input(query, rest)),
    );
    yard.call_approved(EXECUTE, input("CREATE TABLE owls (id bigint, name text)", json!({}))).ok();
    yard.shell(&format!("rule allow {EXECUTE}")).ok();
    let (name, insert) =
        (r"O'Wl \ é", format!("INSERT INTO owls VALUES (9007199254740993, {first}), (2, NULL), (3, 'c')"));
    assert_eq!(write(&insert, json!({"params": [name]})).json(), json!({"changes": 3}));
    for query in [
        "DELETE FROM owls",
        "DELETE FROM owls RETURNING id",
        "SELECT 1; DELETE FROM owls",
        "COMMIT; DELETE FROM owls",
        "WITH gone AS (DELETE FROM owls RETURNING id) SELECT * FROM gone",
        "EXPLAIN ANALYZE DELETE FROM owls",
    ] {
        read(query, json!({})).fails_with("error: ");
    }
    assert_eq!(
        read("SELECT id, name, 0.5 AS id FROM owls ORDER BY 1 DESC; -- all", json!({"maxRows": 2})).json(),
        json!({"columns": ["id", "name", "id"], "rows": [[9_007_199_254_740_993_u64, name, 0.5], [3, "c", 0.5]], "isCut": true})
    );
    let changed = write("UPDATE owls SET name = 'all' RETURNING name", json!({"maxRows": 1})).json();
    assert_eq!((&changed["rows"], &changed["isCut"]), (&json!([["all"]]), &json!(true)));
    assert_eq!(read("SELECT count(*) FROM owls WHERE name = 'all'", json!({})).json()["rows"], json!([[3]]));

    let endless = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT";
    assert_eq!(read(&format!("{endless} i FROM n"), json!({})).json()["rows"].as_array().unwrap().len(), 100);
    read(&format!("{endless} max(i) FROM n"), json!({"timeoutMs": 300})).fails_with("time limit of 300 ms");
    let wide = read(&format!("{endless} {first} FROM n"), json!({"params": ["x".repeat(100_000)]})).json();
    assert_eq!((wide["rows"].as_array().unwrap().len(), &wide["isCut"]), (83, &json!(true)));
    read("SELECT 1", json!({"database": "other"})).fails_with("invalid input");
    let log = yard.shell("agent decisions --jsonl").ok().stdout;
    assert!(log.contains("DELETE FROM owls RETURNING id") && log.contains("time limit of 300 ms"), "{log}");
}

#[test]
fn sqlite_is_read_only_and_limited() {
    let yard = TestYard::new();
    let file = yard.write("data/owls.db", "");
    let call = |tool, query: &str| yard.call(tool, json!({"file": file, "query": query}));
    call(QUERY, "SELECT 1").fails_with("outside the folders");
    yard.shell("grant bot-sql --dir data:rw").ok();
    keeps_its_limits(&yard, &json!({"file": file}), "?");
    yard.call(QUERY, json!({"file": "data/owls.db", "query": "SELECT 1"})).fails_with("absolute");
    yard.call(QUERY, json!({"file": yard.path("data/none.db"), "query": "SELECT 1"})).fails_with("no file");

    call(EXECUTE, "PRAGMA journal_mode = WAL").ok();
    yard.shell("revoke bot-sql --dir data").ok();
    yard.shell("grant bot-sql --dir data").ok();
    call(EXECUTE, "DELETE FROM owls").fails_with("granted for writing");
    assert_eq!(call(QUERY, "SELECT count(*), x'00ff' FROM owls").json()["rows"], json!([[3, r"\x00ff"]]));
}

#[test]
fn postgres_is_read_only_and_limited() {
    let (yard, server) = (TestYard::new(), provided("TOOLYARD_TEST_POSTGRES"));
    let call = |tool, query: &str, params| yard.call(tool, json!({"query": query, "params": params}));
    let rows = |tool, query, params| call(tool, query, params).json()["rows"].take();
    call(QUERY, "SELECT 1", json!([])).fails_with("--secret DATABASE_URL");
    yard.set_secret("DATABASE_URL", &format!("{server}/postgres"));
    yard.shell("grant bot-sql --secret DATABASE_URL --host 127.0.0.1:1").ok();
    call(QUERY, "SELECT 1", json!([])).fails_with("is not granted");
    yard.shell(&format!("grant bot-sql --secret DATABASE_URL --host {}", server.split_once('@').unwrap().1)).ok();
    call(QUERY, "SELECT 1", json!([])).fails_with("can read the server's files");
    crate::yard::psql("CREATE ROLE agent LOGIN; GRANT CREATE ON SCHEMA public TO agent");
    yard.set_secret("DATABASE_URL", &format!("postgres://agent@{}/postgres", server.split_once('@').unwrap().1));
    keeps_its_limits(&yard, &json!({}), "$1");

    let typed = "SELECT date '2026-01-02' > $1, 1 + $2, $3::jsonb, ARRAY[1], 12345678901234567890.12, 1.50";
    assert_eq!(
        rows(QUERY, typed, json!(["2026-01-01", null, {"a": 1}])),
        json!([[true, null, {"a": 1}, [1], "12345678901234567890.12", 1.5]])
    );
    assert_eq!(rows(QUERY, "/* which */ SHOW transaction_read_only", json!([])), json!([["on"]]));
    call(QUERY, "SELECT set_config('transaction_read_only', 'off', true)", json!([])).fails_with("read-write mode");
    assert_eq!(call(QUERY, "SELECT repeat('x', 9000000)", json!([])).json()["isCut"], true);
    let moving = "WITH gone AS (DELETE FROM owls WHERE id = $1 RETURNING *) SELECT id, name, true FROM gone";
    assert_eq!(rows(EXECUTE, moving, json!([2])), json!([[2, "all", true]]));
}
