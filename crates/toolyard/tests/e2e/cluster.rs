//! Nodes that share only a PostgreSQL database.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use serde_json::{Value, json};

use crate::mcp_client::{STATELESS, listening, text_of};
use crate::model_mock::ModelMock;
use crate::postgres::Postgres;
use crate::server::{Client, Running, column, free_port};
use crate::writing::{COUNTS, TOOL, go_live, maker};
use crate::yard::{TestYard, eventually, provided};

const ADMIN: &str = "key create --scope search,run,collections,usage,publish,keys,approve,admin";

fn node(database: &str) -> TestYard {
    TestYard::new().env("TOOLYARD_DATABASE_URL", database).env("TOOLYARD_SECRET_KEY", &"ab".repeat(32))
}

fn nodes<const N: usize>() -> [TestYard; N] {
    let database = crate::yard::new_database();
    [(); N].map(|()| node(&database))
}

#[test]
fn a_new_node_gets_all_that_it_needs_from_the_database() {
    let ([first, second, keyless], models) = (nodes(), ModelMock::start());
    let first = maker(first.with_kit("1.0.0"), &models);
    go_live(&first, &models, "new", COUNTS);
    std::fs::remove_dir_all(first.path("kit")).unwrap();
    let second = second.with_own_cache().with_models(&models);
    let (key, servers) = (first.shell(ADMIN).line(), [first.serve(), second.serve()]);
    let [here, there] = servers.each_ref().map(|server| server.with_key(&key));
    assert_eq!(there.call("kit::shout", json!({"text": "a"})).result(), json!({"loud": "A"}));
    assert_eq!(there.call(TOOL, json!({"text": "a b"})).result(), json!({"words": 2}));
    assert!(there.get("/api/tools/search?q=capital+letters").ok().to_string().contains("kit::shout"));
    assert_eq!(first.shell("nodes --json").json().as_array().unwrap().len(), 2);
    first.set_secret("A_KEY", "a value");
    keyless.env("TOOLYARD_SECRET_KEY", "").shell("serve --listen 127.0.0.1:0").fails_with("secret.key is missing");

    let limited = here.new_key(json!({"callsPerMinute": 4}));
    let statuses = [0, 1, 0, 1, 0, 1].map(|place| servers[place].with_key(&limited.key).get("/api/runs").status);
    assert_eq!(statuses, [200, 200, 200, 200, 429, 429]);

    models.script([json!({"when": "Tick", "text": "Tock", "repeats": true})]);
    let soon = chrono::Utc::now() + Duration::from_secs(4);
    first.run(&["agent", "schedule", "maker", &soon.format("%S %M %H * * *").to_string(), "Tick"]).ok();
    let ticks = || models.requests().iter().filter(|request| request.to_string().contains("Tick")).count();
    eventually("the schedule runs", || ticks() > 0);
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!(ticks(), 1);

    let address = first.shell("nodes --json").json()[0]["address"].take();
    let ask = |scheme: &str| {
        let stranger = reqwest::blocking::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true);
        let url = format!("{scheme}://{}/api/runs", address.as_str().unwrap());
        stranger
            .http2_prior_knowledge()
            .build()
            .unwrap()
            .get(url)
            .bearer_auth(&key)
            .header("x-toolyard-pass", "a guess")
            .send()
    };
    assert_eq!(ask("https").unwrap().status(), 403);
    assert!(ask("http").is_err());
}

#[test]
fn servers_and_sessions_live_on_one_node_and_are_reached_through_any() {
    let [first, second, third] = nodes();
    let (key, home) = (first.shell(ADMIN).line(), first.serve());
    let first = first.with_server("it", "stateful", "reports");
    first.shell("add --mcp @modelcontextprotocol/server-memory@2026.8.31 --name memory").ok();
    let (others, here) = ([second.serve(), third.serve()], home.with_key(&key));
    let [there, yonder] = others.each_ref().map(|server| server.with_key(&key));
    let started = |client: &Client| client.call("it::started", json!({})).result();
    let instance = started(&there);
    assert_eq!(
        [started(&here), started(&yonder), second.call("it::started", json!({})).json()["content"][0]["text"].take()]
            .map(|it| it.to_string().contains(text_of(&instance).as_str())),
        [true; 3]
    );
    assert_eq!(third.shell("status it --json").json()[0]["isRunning"], true);
    let kettle = json!({"entities": [{"name": "kettle", "entityType": "thing", "observations": []}]});
    there.call("memory::create_entities", kettle).result();
    let remembers =
        |client: &Client| client.call("memory::read_graph", json!({})).result().to_string().contains("kettle");
    assert!(remembers(&yonder));

    // A question parks the call on one node, and its answer comes to another.
    let question =
        json!({"method": "elicitation/create", "params": {"message": "?", "requestedSchema": {"type": "object"}}});
    let ask = |client: &Client, mut params: Value| {
        (params["name"], params["arguments"]) = ("ask".into(), json!({"question": question}));
        params["_meta"] = json!({"io.modelcontextprotocol/protocolVersion": STATELESS, "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}});
        let request = client.request("POST /mcp/sources/it").header("mcp-protocol-version", STATELESS);
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
        crate::server::Answer::from(request.header("mcp-method", "tools/call").header("mcp-name", "ask").body(body))
            .result()
    };
    let parked = ask(&there, json!({}));
    let answers: Value =
        parked["inputRequests"].as_object().unwrap().keys().map(|key| (key, json!({"action": "decline"}))).collect();
    assert!(
        text_of(&ask(&yonder, json!({"requestState": parked["requestState"], "inputResponses": answers})))
            .contains("decline")
    );

    let session = here.session("/mcp/sources/it");
    let read =
        |client: &Client| client.rpc("/mcp/sources/it", Some(&session), "resources/read", json!({"uri": "note://a"}));
    assert_eq!(read(&there).result()["contents"][0]["text"], "a note");
    assert_eq!(read(&Client { url: there.url.clone(), ..here.new_key(json!({})) }).status, 404);

    // The write is noticed within half a second.
    std::thread::sleep(Duration::from_secs(2));
    drop(home);
    assert_eq!([read(&there).status, read(&yonder).status], [200; 2]);
    assert!(started(&there) != instance && started(&there) == started(&yonder));
    yonder.call("memory::read_graph", json!({})).fails(503, "on a node that is down");
    let home = first.serve();
    // A node joins before it answers anything.
    home.nobody().get("/api/health").ok();
    assert!(remembers(&yonder));
    let ended = yonder.request("DELETE /mcp/sources/it").header("mcp-session-id", &session).send().unwrap();
    assert_eq!([ended.status().as_u16(), read(&home.with_key(&key)).status], [200, 404]);
    home.stop();
    second.shell("status memory --restart").ok();
    assert!(!remembers(&yonder));
}

#[test]
fn a_round_robin_balancer_serves_a_session_on_a_remote_server() {
    let (yards, (_remote, url)) = (nodes::<2>(), listening("mcp/server.js", &["stateful", "reports", "http"]));
    yards[0].run(&["add", "--mcp", &format!("{url}/mcp"), "--name", "far"]).ok();
    let (key, servers, port) = (yards[0].shell(ADMIN).line(), yards.each_ref().map(TestYard::serve), free_port());
    let [one, other] = servers.each_ref().map(|server| &server.url);
    let recipe = format!(
        "{{\nadmin off\n}}\nhttp://127.0.0.1:{port} {{\nbind 127.0.0.1\nreverse_proxy {one} {other} {{\nlb_policy round_robin\n}}\n}}"
    );
    let mut caddy = std::process::Command::new(provided("TOOLYARD_TEST_CADDY"));
    caddy.args(["run", "--config", &yards[0].write("Caddyfile", recipe)]).stderr(std::process::Stdio::null());
    caddy.envs(["HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"].map(|name| (name, yards[0].path(""))));
    let _caddy = Running(caddy.spawn().unwrap());
    eventually("it listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    let client = Client { url: format!("http://127.0.0.1:{port}"), ..servers[0].with_key(&key) };
    let session = client.session("/mcp/sources/far");
    for text in ["a", "b", "c", "d"] {
        let echo = json!({"name": "echo", "arguments": {"text": text}});
        assert_eq!(text_of(&client.rpc("/mcp/sources/far", Some(&session), "tools/call", echo).result()), text);
    }
}

/// What the clients were told.
#[derive(Default)]
struct Acknowledged {
    secrets: Vec<String>,
    mails: HashSet<String>,
    runs: Vec<String>,
    unsure_calls: usize,
}

#[test]
fn three_nodes_lose_nothing_while_they_and_postgres_die() {
    let (postgres, (port, mailbox)) = (Postgres::start(), crate::accounts::mailbox());
    let settings = format!(
        "server.public_url = 'http://tools.test'\nmail = {{ url = 'smtp://127.0.0.1:{port}', from = 'yard@example.com' }}"
    );
    let [first, second, third] = [(); 3].map(|()| node(&postgres.url()).with(&settings));
    // All start at once, on a database with no tables.
    let [killed, restarted, steady] = std::thread::scope(|scope| {
        [&first, &second, &third].map(|yard| scope.spawn(|| yard.serve())).map(|it| it.join().unwrap())
    });
    let first = first.with_kit("1.0.0");
    first.shell("share kit").ok();
    let (owner, buyer) =
        (steady.with_key(&first.shell(&format!("{ADMIN},secrets")).line()), steady.user(&first, "buyer"));
    let price = json!({"subject": "tool:kit::shout", "price": "1"});
    owner.ask("PUT /api/market/price", price.clone()).ok();
    buyer.ask("PUT /api/market/accepted-price", price).ok();
    owner.ask("POST /api/credit", json!({"user": "buyer", "amount": "100000"})).ok();

    let urls = Mutex::new([&killed, &restarted, &steady].map(|server| server.url.clone()));
    let (told, count, is_over) = (Mutex::new(Acknowledged::default()), AtomicU32::new(0), AtomicBool::new(false));
    let work = || {
        while !is_over.load(Relaxed) {
            let number = count.fetch_add(1, Relaxed);
            let (url, name) = (urls.lock().unwrap()[number as usize % 3].clone(), format!("N{number}"));
            let ask = |client: &Client, route: &str, body: Value| {
                Client { url: url.clone(), ..client.clone() }.try_ask(route, body)
            };
            match number % 10 {
                0 => {
                    let address = format!("n{number}@example.com");
                    ask(&owner, "POST /api/invitations", json!({"email": address}))
                        .map(|_| told.lock().unwrap().mails.insert(address));
                }
                1..5 => {
                    let secret = json!({"keyName": name, "keyValue": "a value"});
                    ask(&owner, "POST /api/user/api-keys", secret).inspect(|_| told.lock().unwrap().secrets.push(name));
                }
                _ => match ask(
                    &buyer,
                    "POST /api/registry/execute",
                    json!({"toolId": "kit::shout", "params": {"text": "a"}}),
                ) {
                    Some(answer) => told.lock().unwrap().runs.push(answer["meta"]["runId"].as_str().unwrap().into()),
                    None => told.lock().unwrap().unsure_calls += 1,
                },
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    };
    let goes_on = || {
        let before = told.lock().unwrap().runs.len();
        eventually("calls succeed", || told.lock().unwrap().runs.len() > before + 30);
    };
    let again = std::thread::scope(|scope| {
        let _over = crate::yard::OnDrop(|| is_over.store(true, Relaxed));
        (0..6).for_each(|_| _ = scope.spawn(work));
        goes_on();
        drop(killed);
        goes_on();
        restarted.stop();
        let again = second.serve();
        urls.lock().unwrap()[1] = again.url.clone();
        goes_on();
        postgres.crash();
        eventually("it is alive and not ready", || ["/livez", "/readyz"].map(|it| owner.get(it).status) == [200, 503]);
        postgres.come_back();
        goes_on();
        again
    });

    let Acknowledged { secrets, mut mails, runs, unsure_calls } = told.into_inner().unwrap();
    let stored = first.shell("secret list --json").json();
    assert!(secrets.len() > 30 && secrets.iter().all(|name| column(&stored, "name").contains(&&**name)));
    assert!(mails.len() > 10);
    while !mails.is_empty() {
        mails.remove(&mailbox.recv_timeout(Duration::from_secs(90)).unwrap().0);
    }
    let statement = buyer.get("/api/credit/statement?limit=1000").data();
    let charged: Vec<_> = column(&statement, "reference").into_iter().filter(|run| !run.is_empty()).collect();
    assert_eq!(charged.iter().collect::<HashSet<_>>().len(), charged.len());
    assert!(runs.iter().all(|run| charged.contains(&&**run)) && charged.len() <= runs.len() + unsure_calls);
    let balances = [&owner, &buyer].map(|user| user.get("/api/credit").data());
    assert_eq!(balances, [charged.len(), 100000 - charged.len()].map(|credit| json!(format!("{credit}.00"))));

    let made = owner.ask("POST /api/user/tpmjs-api-keys", json!({})).data();
    let statuses =
        || [&again, &steady].map(|server| server.with_key(made["key"].as_str().unwrap()).get("/api/runs").status);
    assert_eq!(statuses(), [200; 2]);
    owner.ask(&format!("DELETE /api/user/tpmjs-api-keys/{}", made["id"].as_str().unwrap()), json!({})).ok();
    assert_eq!(statuses(), [401; 2]);
}
