//! Backups, moves, old homes, kills and a full disk.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use serde_json::json;

use crate::server::{Client, Running, column};
use crate::yard::{TestYard, eventually, fixture, new_database};

const ADMIN: &str = "key create --scope search,run,collections,secrets,admin";

/// Whether it was acknowledged.
fn store(client: &Client, name: &str) -> bool {
    client.try_ask("POST /api/user/api-keys", json!({"keyName": name, "keyValue": "x".repeat(2000)})).is_some()
}

#[track_caller]
fn has_all(yard: &TestYard, names: &[String]) {
    let stored = yard.shell("secret list --json").json();
    let stored = column(&stored, "name");
    assert_eq!(Vec::from_iter(names.iter().filter(|name| !stored.contains(&name.as_str()))), [""; 0]);
}

/// PostgreSQL keeps no nanoseconds.
fn lists(yard: &TestYard) -> Vec<String> {
    let lists = [
        "list",
        "grant",
        "collection list",
        "key list",
        "team list",
        "user list",
        "agent list",
        "logs -n 600",
        "usage",
    ];
    let finer = regex::Regex::new(r"(\.\d{3})\d+Z").unwrap();
    lists.map(|list| finer.replace_all(&yard.shell(&format!("{list} --json")).line(), "${1}Z").into()).into()
}

#[test]
fn a_home_goes_between_both_databases_by_backup_and_by_moving() {
    let yard = TestYard::on_sqlite().with_kit("1.0.0").with("runs.keep = '9days'");
    yard.set_secret("KIT_KEY", "a-long-enough-key");
    let kettle = r#"{"entities":[{"name":"kettle","entityType":"thing","observations":[]}]}"#;
    for line in [
        "grant kit --secret KIT_KEY --host a.test",
        "collection create box",
        "collection add box kit",
        "team create crew",
        "agent create spy --tool kit",
        "add --mcp @modelcontextprotocol/server-memory@2026.8.31 --name memory",
        &format!("run memory::create_entities {kettle}"),
    ] {
        yard.shell(line).ok();
    }
    let (key, server) = (yard.shell(ADMIN).line(), yard.serve());
    let (client, stored) = (server.with_key(&key), Mutex::new(Vec::new()));
    // More than are copied at once.
    (0..520).for_each(|count| _ = client.call("kit::shout", json!({"text": count.to_string()})).ok());
    eventually("the runs are written", || client.get("/api/runs?limit=1000").data()[519].is_object());
    let before = lists(&yard);
    let acknowledged = std::thread::scope(|scope| {
        scope.spawn(|| {
            (0..40)
                .map(|count| format!("N{count}"))
                .filter(|name| store(&client, name))
                .for_each(|name| stored.lock().unwrap().push(name))
        });
        eventually("writes are under way", || stored.lock().unwrap().len() > 10);
        let acknowledged = stored.lock().unwrap().clone();
        yard.shell("backup first.tar.gz --with-key").ok();
        acknowledged
    });
    yard.shell("backup first.tar.gz").fails_with("exists already");
    assert_eq!(yard.path("first.tar.gz").metadata().unwrap().permissions().mode() & 0o77, 0);

    let restore = |yard: &TestYard, from: &TestYard, file: &str| {
        let _ = std::fs::remove_file(yard.path("home/toolyard.toml"));
        yard.run(&["restore", from.path(file).to_str().unwrap()])
    };
    let is_whole = |yard: &TestYard| {
        has_all(yard, &acknowledged);
        assert!(yard.shell("doctor").ok().stdout.contains("secrets"));
        assert_eq!(yard.call("kit::shout", json!({"text": "a"})).json(), json!({"loud": "A"}));
        assert!(yard.call("memory::read_graph", json!({})).line().contains("kettle"));
        assert!(yard.shell("search capital letters").line().contains("kit::shout"));
        assert_eq!(yard.serve().with_key(&key).get("/api/collections").status, 200);
    };
    let (on_postgres, back) = (TestYard::new().on_postgres(), TestYard::on_sqlite());
    restore(&on_postgres, &yard, "first.tar.gz").ok();
    assert_eq!(lists(&on_postgres), before);
    restore(&on_postgres, &yard, "first.tar.gz").fails_with("has a Toolyard's data already");
    on_postgres.write("home/toolyard.toml", "search.model = 'none'");
    assert!(on_postgres.shell("backup second.tar.gz").ok().stderr.contains("secret.key"));
    is_whole(&on_postgres);

    let packed = std::fs::read(on_postgres.path("second.tar.gz")).unwrap();
    back.write("cut.tar.gz", &packed[..packed.len() - 4]);
    restore(&back, &back, "cut.tar.gz").fails_with("cannot be unpacked");
    assert!(restore(&back, &on_postgres, "second.tar.gz").ok().stderr.contains("secret.key is missing"));
    std::fs::copy(yard.path("home/secret.key"), back.path("home/secret.key")).unwrap();
    assert_eq!(lists(&back), before);
    is_whole(&back);

    let moved = yard.env("TOOLYARD_DATABASE_URL", &new_database());
    moved.shell("move-to-postgres").fails_with("another Toolyard is using this home");
    server.stop();
    moved.shell("move-to-postgres").ok();
    assert_eq!(lists(&moved), before);
    has_all(&moved, &stored.into_inner().unwrap());
    is_whole(&moved);
    moved.env("TOOLYARD_DATABASE_URL", "").shell("list").fails_with("has moved to PostgreSQL");
}

/// Each file in `fixtures/homes` is a backup by a released version, and is never made again.
#[test]
fn a_home_of_each_released_format_opens_whole() {
    for yard in [TestYard::on_sqlite(), TestYard::new().on_postgres()] {
        yard.run(&["restore", &fixture("homes/format-1.tar.gz")]).ok();
        let mut shown = String::new();
        for (line, field) in [
            ("list", "id"),
            ("secret list", "name"),
            ("collection list", "name"),
            ("team list", "name"),
            ("user list", "name"),
            ("key list", "name"),
            ("agent list", "uid"),
            ("agent schedules", "message"),
            ("logs", "input"),
        ] {
            shown += &format!("{line}: {:?}\n", column(&yard.shell(&format!("{line} --json")).json(), field));
        }
        #[cfg(feature = "dictionary")]
        assert!(yard.shell("dictionary search velu").line().contains("a small boat"));
        shown += &yard.call("keepsake::reveal", json!({})).line();
        insta::allow_duplicates!(insta::assert_snapshot!(shown));
    }
}

#[test]
fn a_hundred_kills_under_writes_lose_nothing_acknowledged() {
    let (yard, stored) = (TestYard::on_sqlite().with("pool.spares = 0"), Mutex::new(Vec::new()));
    let key = yard.shell(ADMIN).line();
    for round in 0..100 {
        let (server, before) = (yard.serve(), stored.lock().unwrap().len());
        let (client, stored) = (&server.with_key(&key), &stored);
        std::thread::scope(|scope| {
            for writer in 0..3 {
                let names = (0..).map(move |count| format!("N{round}_{writer}_{count}"));
                scope.spawn(move || {
                    names.take_while(|name| store(client, name)).for_each(|name| stored.lock().unwrap().push(name))
                });
            }
            let server = server;
            eventually("a write is acknowledged", || stored.lock().unwrap().len() > before);
            std::thread::sleep(Duration::from_micros(round * 97));
            drop(server);
        });
    }
    has_all(&yard, &stored.into_inner().unwrap());
    yard.shell("doctor").ok();
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_refuses_writes_and_loses_nothing() {
    let yard = TestYard::on_sqlite().with("pool.spares = 0");
    let key = yard.shell(ADMIN).line();
    let script = "cp -a home before && mount -t tmpfs -o size=16m none home && cp -a before/. home && echo && exec cat";
    let mut holder = Command::new("unshare");
    holder.args(["--map-root-user", "--mount", "sh", "-c", script]).current_dir(yard.path(""));
    let mut holder = Running(holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    holder.0.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let filler = format!("/proc/{}/root{}", holder.0.id(), yard.path("home/filler").display());
    let yard = yard.through(&format!("nsenter --target {} --user --mount --preserve-credentials", holder.0.id()));

    let server = yard.serve();
    let (client, mut stored) = (server.with_key(&key), Vec::new());
    assert!(store(&client, "FIRST"));
    let fill = || assert!(std::fs::write(&filler, vec![1; 20 << 20]).is_err());
    for round in 0..2 {
        fill();
        let names = (0..5000).map(|count| format!("N{round}_{count}"));
        stored.extend(names.take_while(|name| store(&client, name)));
        let big = json!({"keyName": "BIG", "keyValue": "x".repeat(60_000)});
        client.ask("POST /api/user/api-keys", big).fails(503, "disk is full");
        assert_eq!(client.get("/api/user/api-keys").status, 200);
        std::fs::remove_file(&filler).unwrap();
        stored.extend([format!("AFTER{round}")].into_iter().inspect(|name| assert!(store(&client, name))));
    }
    fill();
    drop(server);
    std::fs::remove_file(&filler).unwrap();
    has_all(&yard, &stored);
}
