//! Accounts, keys, limits, and how the server is reached.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use serde_json::json;

use crate::isolation::in_isolation;
use crate::server::{Answer, PASSWORD, Running, free_port};
use crate::yard::{TestYard, eventually, provided, repository};

/// An SMTP server that takes its commands only in order. It gives each mail's recipient and code.
pub fn mailbox() -> (u16, Receiver<(String, String)>) {
    let (listener, (deliver, delivered)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        // A sender that is killed hangs up at any point.
        listener.incoming().flatten().for_each(|stream| _ = take_mail(stream, &deliver));
    });
    (port, delivered)
}

fn take_mail(mut stream: TcpStream, deliver: &Sender<(String, String)>) -> Option<()> {
    let (mut lines, mut commands) =
        (BufReader::new(stream.try_clone().ok()?).lines().map_while(Result::ok), Vec::new());
    for (reply, expected) in
        [("220 mock", "EHLO "), ("250 mock", "MAIL FROM:<"), ("250 ok", "RCPT TO:<"), ("250 ok", "DATA")]
    {
        write!(stream, "{reply}\r\n").ok()?;
        commands.push(lines.next()?.strip_prefix(expected).unwrap().to_owned());
    }
    write!(stream, "354 go on\r\n").ok()?;
    let body = lines.by_ref().take_while(|line| line != ".").collect::<Vec<_>>().join("\n").replace("=\n", "");
    let code = body.split("--code ").nth(1)?.split_whitespace().next()?;
    deliver.send((commands[2].replace('>', ""), code.to_owned())).ok()?;
    write!(stream, "250 ok\r\n").ok()?;
    lines.next().and_then(|_| write!(stream, "221 bye\r\n").ok())
}

#[test]
fn an_address_is_verified_and_a_password_reset_by_mail() {
    let (port, mail) = mailbox();
    let settings = format!(
        "server = {{ sign_up = true, public_url = 'http://tools.test' }}\nmail = {{ url = 'smtp://127.0.0.1:{port}', from = 'yard@example.com' }}"
    );
    let (yard, laptop) = (TestYard::new().with(&settings), TestYard::new());
    let server = yard.serve();
    let login = |options: &str, typed: &str| {
        laptop.run_with_stdin(&["login", &server.url].into_iter().chain(options.split(' ')).collect::<Vec<_>>(), typed)
    };
    let code = || {
        let (recipient, code) = mail.recv_timeout(Duration::from_secs(60)).unwrap();
        assert_eq!(recipient, "new@example.com");
        format!("--code {code}")
    };
    login("--sign-up --name new --email New@Example.com", "short").fails_with("8 to 1024 characters");
    login("--sign-up --name new --email New@Example.com", PASSWORD).ok();
    code();
    login("--email new@example.com", PASSWORD).fails_with("verify your address first");
    let verification = code();
    assert!(login(&verification, "").ok().stderr.contains("as new"));
    login(&verification, "").fails_with("wrong, used or expired");

    let session = server.with_key(
        server.nobody().ask("POST /api/auth/sign-in", json!({"email": "new", "password": PASSWORD})).data()["token"]
            .as_str()
            .unwrap(),
    );
    login("--forgot --email nobody@example.com", "").ok();
    login("--forgot --email new@example.com", "").ok();
    login(&code(), "another password").ok();
    session.get("/api/user/profile").fails(401, "revoked");
    login("--email new", PASSWORD).fails_with("the name or the password is wrong");
    login("--email new", "another password").ok();
    laptop.shell("logout").ok();

    let stored: Vec<u8> = ["toolyard.db", "toolyard.db-wal"]
        .iter()
        .flat_map(|file| std::fs::read(yard.path("home").join(file)).unwrap())
        .collect();
    let stored = String::from_utf8_lossy(&stored);
    assert!(
        stored.contains("$argon2id$")
            && !stored.contains(PASSWORD)
            && !stored.contains(&session.key)
            && !stored.contains(&verification[7..])
    );
}

#[test]
fn sign_up_needs_an_invitation_and_the_printed_link_works_once() {
    let yard = TestYard::new();
    let server = yard.serve();
    let sign_up = |name: &str, code: Option<&str>| {
        server.nobody().ask(
            "POST /api/auth/sign-up",
            json!({"name": name, "email": format!("{name}@example.com"), "password": PASSWORD, "invitation": code}),
        )
    };
    let (open, named) = (yard.shell("user invite").line(), yard.shell("user invite named@example.com").line());
    sign_up("a", None).fails(403, "sign-up is off");
    sign_up("a", Some(&named)).fails(403, "another address");
    sign_up("owner", Some(&open)).fails(409, "is taken");
    sign_up("a", Some(&open)).ok();
    sign_up("b", Some(&open)).fails(401, "used");

    let link = server.sign_in_link.strip_prefix(&server.url).unwrap();
    let cookie = server.nobody().get(link).headers["set-cookie"].to_str().unwrap().to_owned();
    assert!(cookie.contains("HttpOnly; SameSite=Lax"));
    assert_eq!(server.nobody().get(link).status, 401);
    let as_browser = |header: &str, value: &str| {
        Answer::from(
            server
                .nobody()
                .request("GET /api/users")
                .header("cookie", cookie.split(';').next().unwrap())
                .header(header, value),
        )
    };
    assert_eq!(as_browser("origin", &server.url).data().as_array().unwrap().len(), 2);
    as_browser("origin", "http://elsewhere.test").fails(403, "other sites");
    as_browser("sec-fetch-site", "cross-site").fails(401, "needs a key");
    as_browser("host", "rebound.test").fails(403, "does not answer to the name");
}

#[test]
fn a_key_expires_is_revoked_and_makes_no_greater_key() {
    let yard = TestYard::new().adding("unruly");
    yard.run(&["add", &yard.package(json!({"name": "second"}), &[("get", "execute: () => 2")])]).ok();
    let server = yard.serve();
    let key = |options: &str| server.with_key(&yard.shell(&format!("key create {options}")).line());
    let (brief, named, narrow) = (key("--expires 3s"), key("--name agent"), key("--source second"));
    for client in [&brief, &named, &narrow] {
        client.call("second::get", json!({})).ok();
    }
    narrow.call("unruly::echo", json!({})).fails(403, "reaches only second");
    assert_eq!(narrow.get("/api/tools/search").ok()["results"]["total"], 1);
    yard.shell("key revoke agent").ok();
    named.get("/api/tools").fails(401, "revoked");
    eventually("the key expires", || brief.get("/api/tools").status == 401);

    let maker = key("--scope keys,search --expires 1h");
    maker.ask("POST /api/user/tpmjs-api-keys", json!({"scopes": ["secrets"]})).fails(403, "scope `secrets`");
    maker.ask("PATCH /api/user/profile", json!({"password": PASSWORD})).fails(403, "lacks the scope");
    assert!(maker.ask("POST /api/user/tpmjs-api-keys", json!({"scopes": ["search"]})).data()["expiresAt"].is_string());
}

#[test]
fn rates_are_limited_by_key_and_by_the_address_that_a_trusted_proxy_gives() {
    for (proxies, second_address) in [("['127.0.0.0/8']", 401), ("[]", 429)] {
        let yard = TestYard::new().with(&format!("server = {{ trusted_proxies = {proxies}, rate.anonymous = 2 }}"));
        let server = yard.serve();
        let from = |chain: &str| {
            Answer::from(server.nobody().request("GET /api/tools").header("x-forwarded-for", chain)).status
        };
        assert_eq!(
            [from("10.0.0.1"), from("10.0.0.1"), from("10.9.9.9, 10.0.0.1"), from("10.0.0.2")],
            [401, 401, 429, second_address]
        );
        let slow = server.with_key(&yard.shell("key create --rate 1").line());
        slow.get("/api/tools").ok();
        let wait: u32 = slow.get("/api/tools").fails(429, "this key, 1 requests a minute").headers["retry-after"]
            .to_str()
            .unwrap()
            .parse()
            .unwrap();
        assert!((1..=60).contains(&wait));
    }
}

#[test]
fn the_documented_tls_recipe_works() {
    let page = std::fs::read_to_string(repository().join("docs/server.md")).unwrap();
    let block = |language: &str| {
        page.split("## TLS")
            .nth(1)
            .unwrap()
            .split(&format!("```{language}\n"))
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap()
            .to_owned()
    };
    in_isolation(|_| {
        let site = format!("localhost:{}", free_port());
        let yard = TestYard::new().with(&block("toml").replace("tools.example.com", &site));
        let server = yard.serve();
        let recipe = block("caddyfile")
            .replace("tools.example.com", &site)
            .replace("127.0.0.1:7411", server.url.trim_start_matches("http://"));
        let config = yard.write(
            "Caddyfile",
            format!(
                "{{\nadmin off\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1\n}}\n{recipe}"
            ),
        );
        let mut caddy = Command::new(provided("TOOLYARD_TEST_CADDY"));
        caddy
            .args(["run", "--config", &config])
            .envs(["HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"].map(|name| (name, yard.path(""))));
        let _caddy = Running(caddy.stderr(Stdio::null()).spawn().unwrap());

        let (url, code) = (format!("https://{site}"), server.sign_in_link.rsplit('/').next().unwrap());
        let laptop =
            TestYard::new().env("SSL_CERT_FILE", yard.path("caddy/pki/authorities/local/root.crt").to_str().unwrap());
        eventually("the proxy has its certificate", || laptop.run(&["login", &url, "--code", code]).code == 0);
        assert_eq!(laptop.env("TOOLYARD_URL", &url).shell("user list --json").json()[0]["name"], "owner");
    });
}
