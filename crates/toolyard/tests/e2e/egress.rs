//! Tools that use a key over the network, against mocks on loopback.

use std::collections::HashSet;
use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use toolyard_registry::Caller;
use toolyard_registry::grants::GrantChange;
use toolyard_types::{Secret, Silent};

use crate::isolation::in_isolation;
use crate::network_mock::NetworkMock;
use crate::pool::{call, start, user_with};
use crate::yard::{Output, TestYard, fixture, node};

pub const KEY: &str = "canary-7f3a/9c+1e5b20d4";

/// Runs `test` in each sandbox, with the secret FOO granted to the fixture for a.test.
fn with_key(test: impl Fn(&TestYard, &NetworkMock) + Sync) {
    for (_, yard) in TestYard::in_each_sandbox() {
        let yard = yard.adding("caller");
        yard.set_secret("FOO", KEY);
        yard.shell("grant caller --secret FOO --host a.test").ok();
        in_isolation(|_| {
            let mock = NetworkMock::start(node());
            test(&yard.with(&mock.settings()), &mock);
        });
    }
}

/// What the tool really saw, which it returns backwards.
#[track_caller]
pub fn seen(output: Output) -> String {
    output.json().as_str().unwrap().chars().rev().collect()
}

fn get(yard: &TestYard, client: &str, url: &str) -> Output {
    yard.call("caller::request", json!({"client": client, "url": url, "headers": {"x-key": "$FOO"}}))
}

fn last(mock: &NetworkMock) -> Value {
    mock.take_requests().pop().unwrap()
}

#[test]
fn every_client_sends_the_real_key_to_its_host_alone_and_never_sees_it() {
    with_key(|yard, mock| {
        yard.shell("grant caller --host b.test").ok();
        for client in ["fetch", "node", "axios", "undici", "http2", "websocket"] {
            for (url, gets_key) in [("https://a.test/", true), ("https://b.test/", false)] {
                let (seen, request) = (seen(get(yard, client, url)), last(mock));
                assert_eq!(request["headers"]["x-key"] == KEY, gets_key, "{client} {request}");
                assert!(seen.contains("\"x-key\":\"toolyard") && !seen.contains("canary"), "{client} {seen}");
            }
        }
        for encoding in ["gzip", "br", "deflate"] {
            let seen = seen(get(yard, "fetch", &format!("http://a.test/?encoding={encoding}")));
            assert!(seen.contains("\"x-key\":\"toolyard") && last(mock)["headers"]["x-key"] == KEY, "{seen}");
        }
        let streamed =
            seen(yard.call("caller::stream", json!({"url": "https://a.test", "headers": {"x-key": "$FOO"}})));
        assert!(streamed.starts_with("start toolyard") && streamed.ends_with(" end"), "{streamed}");

        let basic =
            seen(yard.call("caller::request", json!({"client": "node", "url": "https://a.test", "auth": "me:$FOO"})));
        let token = BASE64_STANDARD.encode(format!("me:{KEY}"));
        assert!(
            last(mock)["headers"]["authorization"] == format!("Basic {token}") && !basic.contains(&token[8..20]),
            "{basic}"
        );
    });
}

#[test]
fn a_key_goes_in_a_query_or_body_only_where_the_grant_names() {
    with_key(|yard, mock| {
        let post = |url: &str, kind: &str, body: &str| {
            yard.call(
                "caller::request",
                json!({"url": url, "method": "POST", "headers": {"content-type": kind}, "body": body}),
            )
            .ok()
        };
        for (url, kind, body, option) in [
            ("https://a.test/?k=$FOO", "text/plain", "", "--query=k"),
            ("https://a.test/", "application/json", r#"{"auth": {"key": "$FOO"}}"#, "--field=auth.key"),
            ("https://a.test/", "application/x-www-form-urlencoded", "token=$FOO", "--field=token"),
        ] {
            let before = post(url, kind, body);
            assert_eq!(before.advice(), format!("grant caller --secret FOO --host a.test {option}"));
            assert!(!last(mock).to_string().contains("canary"));
            yard.shell(before.advice()).ok();
            assert!(!seen(post(url, kind, body)).contains("canary") && last(mock).to_string().contains("canary"));
        }
        post("https://a.test/$FOO?q=$FOO&k=$FOO", "application/json", r#"{"text": "$FOO", "auth": {"key": "$FOO"}}"#);
        let request = last(mock);
        assert!(request["url"].as_str().unwrap().ends_with("&k=canary-7f3a%2F9c%2B1e5b20d4"), "{request}");
        assert_eq!(request.to_string().matches("canary").count(), 2, "{request}");
    });
}

#[test]
fn a_refusal_names_its_fix_and_is_recorded() {
    with_key(|yard, mock| {
        let refused = get(yard, "fetch", "https://a.test/redirect?to=https://b.test/").fails_with("b.test was refused");
        assert_eq!(
            yard.shell("logs --json").json()[0]["hosts"],
            json!({"reached": ["a.test:443"], "refused": ["b.test:443"]})
        );
        yard.shell(refused.advice()).ok();
        let redirected = get(yard, "fetch", "https://a.test/redirect?to=https://b.test/").ok();
        assert_eq!(redirected.advice(), "grant caller --secret FOO --host b.test");
        assert_ne!(last(mock)["headers"]["x-key"], KEY);

        // With no grants at all the public web is open, and this machine is not.
        yard.shell("revoke caller").ok();
        get(yard, "fetch", "https://b.test/").ok();
        for host in ["127.0.0.1", "localhost"] {
            let refused =
                get(yard, "fetch", &format!("http://{host}:{}/", mock.port("http"))).fails_with("was refused");
            assert!(refused.advice().ends_with(&format!(":{}", mock.port("http"))), "{refused:?}");
        }
        assert_eq!(mock.take_requests().len(), 1);
    });
}

#[test]
fn the_name_that_is_checked_is_the_name_that_is_verified_and_reached() {
    with_key(|yard, mock| {
        yard.shell("grant caller --host b.test").ok();
        let (mut by_host, mut by_sni) = (
            json!({"client": "node", "url": "https://b.test/", "servername": "b.test"}),
            json!({"client": "node", "url": "https://b.test/", "servername": "a.test"}),
        );
        (by_host["headers"], by_sni["headers"]) =
            (json!({"host": "a.test", "x-key": "$FOO"}), json!({"x-key": "$FOO"}));
        for input in [by_host, by_sni] {
            yard.call("caller::request", input).fails_with("as it then asked for a.test");
        }
        yard.shell("grant caller --secret FOO --host impostor.test").ok();
        get(yard, "fetch", "https://impostor.test/").fails_with("impostor.test was not trusted");
        assert_eq!(mock.take_requests(), [Value::Null; 0]);
    });
}

#[test]
fn raw_tcp_needs_its_port_granted() {
    with_key(|yard, mock| {
        let talk = |host: &str, server: &str, secure: bool, send: &str| {
            yard.call("caller::raw", json!({"host": host, "port": mock.port(server), "secure": secure, "send": send}))
        };
        let refused = talk("127.0.0.1", "raw", false, "GET key\r\n");
        assert!(!refused.stdout.contains("olleh"));
        yard.shell(refused.advice()).ok();
        assert_eq!(seen(talk("127.0.0.1", "raw", false, "GET key\r\n")), "hello GET key\r\n");
        yard.shell(&format!("grant caller --host localhost:{}", mock.port("https"))).ok();
        assert!(seen(talk("localhost", "https", true, "nonsense\r\n\r\n")).starts_with("HTTP/1.1 400"));
    });
}

#[test]
fn the_machines_proxy_is_used_and_gets_no_key() {
    let yard = TestYard::new().adding("caller");
    yard.set_secret("FOO", KEY);
    yard.shell("grant caller --secret FOO --host far.test").ok();
    in_isolation(|is_isolated| {
        if !is_isolated {
            return eprintln!("skipped: this test looks a name up, so it needs a network namespace, and root");
        }
        let mock = NetworkMock::start(node());
        let proxy = format!("http://me:pass@127.0.0.1:{}", mock.port("http"));
        let yard =
            ["HTTPS_PROXY", "HTTP_PROXY"].iter().fold(yard.with(&mock.settings()), |yard, name| yard.env(name, &proxy));
        get(&yard, "fetch", "https://far.test/").ok();
        assert!(get(&yard, "fetch", "http://far.test/").ok().stderr.contains("did not use HTTPS"));
        let summary = |request: &Value| {
            (
                request["url"].clone(),
                request["headers"]["x-key"] == KEY,
                request["headers"]["proxy-authorization"].is_string(),
            )
        };
        assert_eq!(
            mock.take_requests().iter().map(summary).collect::<Vec<_>>(),
            [("far.test:443".into(), false, true), ("/".into(), true, false), ("http://far.test/".into(), false, true)]
        );
    });
}

#[test]
fn real_search_tools_work_and_their_memory_never_holds_the_key() {
    let yard = TestYard::new();
    let packages = [
        ("@exalabs/ai-sdk", "2.1.0", "webSearch", "EXA_API_KEY"),
        ("@tavily/ai-sdk", "0.5.0", "tavilySearch", "TAVILY_API_KEY"),
    ];
    let key = format!("tvly-{KEY}");
    for (package, version, tool, secret) in packages {
        yard.shell(&format!("add {package}@{version}")).ok();
        yard.set_secret(secret, &key);
        let asked = yard.shell(&format!("grant {package} --secret {secret}")).fails_with("the usual host");
        yard.shell(asked.advice()).ok();
        yard.shell(&format!("show {package}::{tool}")).ok();
    }
    in_isolation(|_| {
        let mock = NetworkMock::start(node());
        fs::write(mock.folder.path().join("service-key"), &key).unwrap();
        let yard = yard.with(&mock.settings());
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let registry = yard.registry().await;
            for (package, _, tool, _) in packages {
                let found = call(&registry, &Caller::owner(), &format!("{package}::{tool}"), json!({"query": "owls"}))
                    .await
                    .unwrap();
                assert_eq!(found["results"][0]["title"], "About owls");
            }
            #[cfg(target_os = "linux")]
            assert_eq!([processes_that_hold("About owls"), processes_that_hold("canary-7f3a")], [2, 0]);
        });
    });
}

/// How many of the sandboxed processes below this thread have `text` in their memory.
#[cfg(target_os = "linux")]
fn processes_that_hold(text: &str) -> usize {
    use std::os::unix::fs::FileExt;
    let children = |thread: String| fs::read_to_string(format!("/proc/{thread}/children")).unwrap_or_default();
    let mut pending: Vec<String> = children("thread-self".into()).split_whitespace().map(String::from).collect();
    let mut count = 0;
    while let Some(process) = pending.pop() {
        pending.extend(children(format!("{process}/task/{process}")).split_whitespace().map(String::from));
        let read = |file: &str| fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default();
        let Ok(memory) = fs::File::open(format!("/proc/{process}/mem")) else { continue };
        let holds = |region: &str| {
            let (start, end) = region.split(' ').next().unwrap().split_once('-').unwrap();
            let [start, end] = [start, end].map(|address| u64::from_str_radix(address, 16).unwrap());
            let mut bytes = vec![0; (end - start) as usize];
            memory.read_exact_at(&mut bytes, start).is_ok() && memchr::memmem::find(&bytes, text.as_bytes()).is_some()
        };
        count += usize::from(
            !read("cmdline").contains("network-mock")
                && read("maps").lines().filter(|region| region.contains(" rw")).any(holds),
        );
    }
    count
}

#[tokio::test]
async fn two_users_keys_never_cross_and_changes_hold_from_the_next_call() {
    let mock = NetworkMock::start(node());
    let yard = TestYard::new().with(&mock.settings()).with("pool.max_parallel_calls = 2");
    let registry = yard.registry().await;
    let grant =
        GrantChange { secrets: vec!["FOO".into()], hosts: vec!["a.test".parse().unwrap()], ..GrantChange::default() };
    let set_key = async |user: &Caller, key: String| {
        registry.set_secrets(user, None, &[("FOO".into(), Secret::new(key))].into()).await.unwrap()
    };
    let mut users = Vec::new();
    for name in ["first", "second"] {
        let user = user_with(&registry, name, &fixture("caller")).await;
        set_key(&user, format!("key-of-{name}")).await;
        registry.grant(&user, &"caller".parse().unwrap(), None, grant.clone(), &Silent).await.unwrap();
        users.push((name, user));
    }
    let input =
        |name: &str| json!({"client": "node", "url": format!("https://a.test/{name}"), "headers": {"x-key": "$FOO"}});
    let calls: Vec<_> = users
        .iter()
        .cycle()
        .take(2000)
        .map(|(name, user)| start(&registry, user, "caller::request", input(name)))
        .collect();
    for call in calls {
        assert!(!call.await.unwrap().unwrap().to_string().contains("-fo-yek"));
    }
    let requests = mock.take_requests();
    assert_eq!(requests.len(), 2000);
    assert!(
        requests
            .iter()
            .all(|request| request["headers"]["x-key"] == request["url"].as_str().unwrap().replace('/', "key-of-"))
    );
    assert!(
        requests.iter().map(|request| request["from"].as_u64()).collect::<HashSet<_>>().len() < 20,
        "connections are reused"
    );

    let user = &users[0].1;
    set_key(user, "a-changed-key".into()).await;
    call(&registry, user, "caller::request", input("")).await.unwrap();
    assert_eq!(last(&mock)["headers"]["x-key"], "a-changed-key");
    registry.revoke(user, &"caller".parse().unwrap(), None, grant).await.unwrap();
    call(&registry, user, "caller::request", input("")).await.unwrap_err();
    assert_eq!(mock.take_requests(), [Value::Null; 0]);
}
