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
    usage_counts_each_run_once_and_outlasts_it,
    a_job_is_claimed_once_and_again_after_its_lease,
    quotas_are_exact_and_spent_together,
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

fn tool(name: &str) -> NewTool {
    let schema = json!({"properties": {"z": {}, "a": {"default": "\0"}}});
    let tool: Tool =
        serde_json::from_value(json!({"name": name, "description": "d\0", "inputSchema": schema})).unwrap();
    NewTool { tool, declared: Default::default(), verdict: Verdict::now(Health::Working, None) }
}

fn version(label: &str) -> NewVersion {
    NewVersion {
        hash: ContentHash::of(label),
        label: label.into(),
        about: Default::default(),
        executor: None,
        launch: None,
        needs_new_label: false,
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
        ..Run::default()
    }
}

async fn a_version_comes_back_as_it_was_stored(location: Location) {
    let tools: Vec<NewTool> = (0..1200).rev().map(|number| tool(&format!("t{number}"))).collect();
    let new = NewVersion { tools: tools.clone(), ..version("1") };
    Store::open(location.clone()).await.unwrap().add_version(&identity("a"), new, Acceptance::Added).await.unwrap();

    let store = Store::open(location).await.unwrap();
    let source = store.visible_sources(&[OWNER_ID.into()], Some(&["left"])).await.unwrap().remove(0);
    let stored = store.versions(&source).await.unwrap().remove(0);
    assert_eq!(
        (&source.identity, &source.accepted, &stored.warnings[..]),
        (&identity("a"), &stored.hash, &["odd".to_owned()][..])
    );
    let read = store.tools(&stored).await.unwrap();
    assert!(read.iter().map(|read| (&read.tool, &read.verdict)).eq(tools.iter().map(|new| (&new.tool, &new.verdict))));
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
        let source = store.visible_sources(&[OWNER_ID.into()], Some(&["left"])).await.unwrap().remove(0);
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
    let other = store.add_user(User::named("other")).await.unwrap().id;
    let (_, stored, _) = store.add_version(&identity("a"), version("1"), Acceptance::Added).await.unwrap();
    store.add_runs(&[run(OWNER_ID, "t")]).await.unwrap();
    assert_eq!(store.sources(&other).await.unwrap(), []);
    assert_eq!(store.runs(&other, RunFilter::default(), Window::first(10)).await.unwrap(), []);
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
    let filter = RunFilter { source: Some("left"), tool: Some("old"), ..RunFilter::default() };
    assert!(store.runs(OWNER_ID, filter, Window::first(1000)).await.unwrap().iter().eq(old.iter().rev()));
    store.remove_runs_before(cut).await.unwrap();
    assert_eq!(
        store.runs(OWNER_ID, RunFilter::default(), Window::first(1000)).await.unwrap(),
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
        let add = |row: &mut StoredGrants| {
            row.grants.0.env.insert(name.into(), "x".into());
            Ok(())
        };
        store.change_grants(&GrantHolder::user(OWNER_ID), &source.id, add).await.unwrap();
    }
    let held = async |user: &str, source: &StoredSource| {
        store.grants(&GrantHolder::user(user), &source.id).await.unwrap().map(|row| row.grants.env.len())
    };
    assert_eq!(
        [held(OWNER_ID, &source).await, held("other", &source).await, held(OWNER_ID, &namesake).await],
        [Some(2), None, None]
    );
    store.remove_source(&source).await.unwrap();
    assert_eq!(held(OWNER_ID, &source).await, None);
}

async fn usage_counts_each_run_once_and_outlasts_it(location: Location) {
    let store = Store::open(location).await.unwrap();
    let timed = |millis| Run { duration: Duration::from_millis(millis), result: Ok("1".into()), ..run(OWNER_ID, "t") };
    let runs: Vec<Run> = (1..=99).map(timed).chain([run(OWNER_ID, "t")]).collect();
    for batch in [&runs[..50], &runs[..50], &runs[50..]] {
        store.add_runs(batch).await.unwrap();
    }
    store.remove_runs_before(chrono::Utc::now() + Duration::from_secs(1)).await.unwrap();
    let usage = store.usage(UsageOf::Caller(OWNER_ID), UsageColumn::Tool, chrono::NaiveDate::default()).await.unwrap();
    let tally = &usage[&(String::new(), "t".into())];
    assert_eq!((tally.calls, tally.failures, tally.micros), (100, 1, 4_951_500));
    assert!((45.0..55.0).contains(&tally.quantile_ms(0.5)), "{tally:?}");
}

async fn a_job_is_claimed_once_and_again_after_its_lease(location: Location) {
    let store = std::sync::Arc::new(Store::open(location).await.unwrap());
    let (now, later) = (chrono::Utc::now(), chrono::Utc::now() + Duration::from_secs(60));
    for run_at in [later, now, later] {
        store.queue_job("only", "{}".into(), run_at).await.unwrap();
    }
    let dead = store.claim_job(None, now).await.unwrap().unwrap();
    let mut claims = tokio::task::JoinSet::new();
    for store in [(); 6].map(|()| store.clone()) {
        claims.spawn(async move { store.claim_job(None, later).await.unwrap() });
    }
    let claimed: Vec<StoredJob> = claims.join_all().await.into_iter().flatten().collect();
    assert_eq!(claimed.iter().map(|job| job.attempts).collect::<Vec<_>>(), [2]);
    for (job, left) in [(&dead, 1), (&claimed[0], 0)] {
        store.finish_job(job).await.unwrap();
        assert_eq!(store.jobs(Window::first(9)).await.unwrap().len(), left);
    }
}

async fn quotas_are_exact_and_spent_together(location: Location) {
    let store = Store::open(location).await.unwrap();
    let quota = |calls, member: Option<&str>| {
        let rule = QuotaRule { calls, per: Period::Day, member: member.map(Into::into), tool: None, secret: None };
        StoredQuota { id: new_id(), owner_id: OWNER_ID.into(), rule: Packed(rule) }
    };
    let (shared, each) = (quota(3, None), quota(2, Some("*")));
    store.put_quota(shared.clone()).await.and(store.put_quota(each.clone()).await).unwrap();
    for (user, refused_by) in [("a", None), ("a", None), ("a", Some(&each)), ("b", None), ("b", Some(&shared))] {
        assert_eq!(store.spend_quotas(&[&shared, &each], user).await.unwrap(), refused_by);
    }
    assert_eq!(store.quota_used(&shared).await.unwrap(), 3);
}
