//! Each test runs on SQLite and on PostgreSQL.

use std::time::Duration;

use sea_orm::{ConnectionTrait, Database};
use serde_json::json;
use toolyard_store::*;
use toolyard_types::{ContentHash, ErrorKind, Health, Tool};

macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn sqlite() {
                let folder = tempfile::tempdir().unwrap();
                super::$test(super::Location::Sqlite(folder.path().join("toolyard.db"))).await;
            }

            #[tokio::test]
            async fn postgres() {
                super::$test(super::new_postgres_database().await).await;
            }
        }
    )*};
}

on_both_databases! {
    a_version_comes_back_as_it_was_stored,
    names_and_versions_move_only_when_added,
    a_blob_lasts_as_long_as_its_last_use,
    owners_see_only_their_own,
    runs_are_filtered_and_pruned,
    many_processes_open_and_change_one_database,
    a_newer_database_is_refused,
    secrets_change_all_at_once_or_not_at_all,
    grants_belong_to_one_user_and_go_with_their_source,
}

async fn new_postgres_database() -> Location {
    let server = std::env::var("TOOLYARD_TEST_POSTGRES").expect("run the tests with scripts/test");
    let name = format!("test_{}", new_id().replace('-', ""));
    let connection = Database::connect(format!("{server}/postgres")).await.unwrap();
    connection.execute_unprepared(&format!("CREATE DATABASE {name}")).await.unwrap();
    Location::Postgres(format!("{server}/{name}"))
}

fn identity(origin: &str) -> SourceIdentity {
    SourceIdentity { owner: OWNER_ID.into(), kind: SourceKind::Npm, origin: origin.into(), name: "left".into() }
}

fn tool(name: &str) -> StoredTool {
    let schema = json!({"properties": {"z": {}, "a": {"default": "\0"}}});
    let tool: Tool =
        serde_json::from_value(json!({"name": name, "description": "d\0", "inputSchema": schema})).unwrap();
    StoredTool { tool, health: Health::Working }
}

fn version(label: &str) -> NewVersion {
    NewVersion {
        hash: ContentHash::of(label),
        label: label.into(),
        description: None,
        fingerprint: None,
        files: [("shared".into(), vec![0, 255]), ("own".into(), label.into())].into(),
        warnings: vec!["odd".into()],
        tools: vec![tool("second"), tool("first")],
    }
}

fn run(caller: &str, tool: &str) -> Run {
    Run {
        id: new_id(),
        caller: caller.into(),
        source: "left".into(),
        version: "1".into(),
        tool: tool.into(),
        started_at: chrono::DateTime::UNIX_EPOCH,
        duration: Duration::from_micros(1500),
        input: "{}".into(),
        result: Err(ErrorKind::Tool.error("no").hint("again")),
        log: "printed".into(),
        hosts: RunHosts { reached: vec!["a.com:443".into()], refused: Vec::new() },
    }
}

async fn a_version_comes_back_as_it_was_stored(location: Location) {
    let tools: Vec<StoredTool> = (0..1200).rev().map(|number| tool(&format!("t{number}"))).collect();
    let new = NewVersion { tools: tools.clone(), ..version("1") };
    Store::open(location.clone()).await.unwrap().add_version(&identity("a"), new, Acceptance::Added).await.unwrap();

    let store = Store::open(location).await.unwrap();
    let source = store.source_named(OWNER_ID, "left").await.unwrap().unwrap();
    let stored = store.versions(&source).await.unwrap().remove(0);
    assert_eq!(
        (&source.identity, &source.accepted, &stored.warnings[..]),
        (&identity("a"), &stored.hash, &["odd".to_owned()][..])
    );
    let read = store.tools(&stored).await.unwrap();
    assert_eq!(read, tools);
    assert_eq!(read[0].tool.input_schema.to_string(), tools[0].tool.input_schema.to_string(), "keys keep their order");
    assert_eq!(store.blob(OWNER_ID, &stored.files["shared"]).await.unwrap(), [0, 255]);
}

async fn names_and_versions_move_only_when_added(location: Location) {
    let store = Store::open(location).await.unwrap();
    for (origin, label, acceptance, meant) in [
        ("a", "1", Acceptance::Tried, ("a", "1")),
        ("a", "2", Acceptance::Tried, ("a", "1")),
        ("a", "3", Acceptance::Edited, ("a", "3")),
        ("b", "4", Acceptance::Edited, ("a", "3")),
        ("b", "5", Acceptance::Added, ("b", "5")),
        ("b", "6", Acceptance::Edited, ("b", "5")),
        ("a", "2", Acceptance::Added, ("a", "2")),
    ] {
        store.add_version(&identity(origin), version(label), acceptance).await.unwrap();
        let source = store.source_named(OWNER_ID, "left").await.unwrap().unwrap();
        assert_eq!(
            (source.identity.origin.as_str(), source.accepted),
            (meant.0, ContentHash::of(meant.1)),
            "after {label}"
        );
    }
}

async fn a_blob_lasts_as_long_as_its_last_use(location: Location) {
    let store = Store::open(location).await.unwrap();
    let (first, stored, _) = store.add_version(&identity("a"), version("1"), Acceptance::Added).await.unwrap();
    let (second, ..) = store.add_version(&identity("b"), version("1"), Acceptance::Added).await.unwrap();
    assert_eq!(store.remove_source(&first).await.unwrap(), []);
    assert_eq!(store.tools(&stored).await.unwrap(), []);
    store.blob(OWNER_ID, &stored.files["shared"]).await.unwrap();
    assert_eq!(store.remove_source(&second).await.unwrap(), [ContentHash::of("1")]);
    assert_eq!(store.blob(OWNER_ID, &stored.files["shared"]).await.unwrap_err().kind, ErrorKind::NotFound);
}

async fn owners_see_only_their_own(location: Location) {
    let store = Store::open(location).await.unwrap();
    let other = store.add_user("other").await.unwrap();
    let (_, stored, _) = store.add_version(&identity("a"), version("1"), Acceptance::Added).await.unwrap();
    store.add_runs(&[run(OWNER_ID, "t")]).await.unwrap();
    assert_eq!(store.sources(&other).await.unwrap(), []);
    assert_eq!(store.runs(&other, RunFilter::default(), 10).await.unwrap(), []);
    store.blob(&other, &stored.files["own"]).await.unwrap_err();
}

async fn runs_are_filtered_and_pruned(location: Location) {
    let store = Store::open(location).await.unwrap();
    let old: Vec<Run> = (0..600).map(|_| run(OWNER_ID, "old")).collect();
    tokio::time::sleep(Duration::from_millis(5)).await;
    let cut = chrono::Utc::now();
    let new = Run { result: Ok("1".into()), log: "a\0b".into(), ..run(OWNER_ID, "new") };
    for batch in [&old[..], &old[..], std::slice::from_ref(&new)] {
        store.add_runs(batch).await.unwrap();
    }
    let filter = RunFilter { source: Some("left"), tool: Some("old"), id: None };
    assert!(store.runs(OWNER_ID, filter, 1000).await.unwrap().iter().eq(old.iter().rev()));
    store.remove_runs_before(cut).await.unwrap();
    assert_eq!(
        store.runs(OWNER_ID, RunFilter::default(), 1000).await.unwrap(),
        [Run { log: "a\u{fffd}b".into(), ..new }]
    );
}

async fn many_processes_open_and_change_one_database(location: Location) {
    let mut writers = tokio::task::JoinSet::new();
    for number in 0..6 {
        let location = location.clone();
        writers.spawn(async move {
            let store = Store::open(location).await.unwrap();
            store.add_version(&identity("a"), version(&(number % 3).to_string()), Acceptance::Added).await.unwrap();
            store
        });
    }
    let stores = writers.join_all().await;
    assert_eq!(stores[0].change_count().await.unwrap(), 6);
    let source = stores[0].sources(OWNER_ID).await.unwrap().remove(0);
    assert_eq!(stores[0].versions(&source).await.unwrap().len(), 3);
    stores[1].remove_source(&source).await.unwrap();
    assert_eq!(stores[0].change_count().await.unwrap(), 7);
}

async fn a_newer_database_is_refused(location: Location) {
    Store::open(location.clone()).await.unwrap();
    let url = match &location {
        Location::Sqlite(file) => format!("sqlite://{}", file.display()),
        Location::Postgres(url) => url.clone(),
    };
    let connection = Database::connect(url).await.unwrap();
    connection.execute_unprepared("INSERT INTO seaql_migrations VALUES ('m999_future', 0)").await.unwrap();
    assert!(Store::open(location).await.err().unwrap().message.contains("newer Toolyard"));
}

async fn secrets_change_all_at_once_or_not_at_all(location: Location) {
    let store = Store::open(location).await.unwrap();
    let secret = |owner: &str, name: &str, sealed: u8| SealedSecret {
        owner: owner.into(),
        name: name.into(),
        key_id: "k".into(),
        sealed: vec![0, sealed],
        updated_at: chrono::DateTime::UNIX_EPOCH,
    };
    store.change_secrets(|_| Ok(vec![secret(OWNER_ID, "B", 1), secret(OWNER_ID, "A", 1)])).await.unwrap();
    store.change_secrets(|_| Ok(vec![secret(OWNER_ID, "A", 2)])).await.unwrap();
    store.change_secrets(|_| Ok(vec![secret(OWNER_ID, "A", 3), secret("no such user", "A", 3)])).await.unwrap_err();
    assert_eq!(store.secrets(OWNER_ID).await.unwrap(), [secret(OWNER_ID, "A", 2), secret(OWNER_ID, "B", 1)]);
    assert!(store.remove_secret(OWNER_ID, "A").await.unwrap() && !store.remove_secret("other", "B").await.unwrap());
}

async fn grants_belong_to_one_user_and_go_with_their_source(location: Location) {
    let store = Store::open(location).await.unwrap();
    let (source, ..) = store.add_version(&identity("a"), version("1"), Acceptance::Added).await.unwrap();
    let (namesake, ..) = store.add_version(&identity("b"), version("1"), Acceptance::Added).await.unwrap();
    for name in ["A", "B"] {
        let add = |grants: &mut toolyard_types::Grants| {
            grants.env.insert(name.into(), "x".into());
            Ok(())
        };
        store.change_grants(OWNER_ID, &source, add).await.unwrap();
    }
    assert_eq!(store.grants(OWNER_ID, &source).await.unwrap().env.len(), 2);
    assert!(store.grants("other", &source).await.unwrap().is_empty());
    assert!(store.grants(OWNER_ID, &namesake).await.unwrap().is_empty());
    store.remove_source(&source).await.unwrap();
    assert!(store.grants(OWNER_ID, &source).await.unwrap().is_empty());
}
