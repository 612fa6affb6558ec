//! OAuth, as a client of remote servers and as the server of our own endpoints.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::mcp_client::{listening, text_of};
use crate::server::{Answer, Client, PASSWORD};
use crate::yard::TestYard;

/// RFC 7636's example.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

#[test]
fn report_14_parallel_calls_refresh_once_and_an_outage_keeps_the_login() {
    let (yard, (_remote, url)) = (TestYard::new(), listening("mcp/server.js", &["stateless", "reports", "oauth"]));
    let browser = yard.write("browser", "#!/bin/sh\nexec curl --silent --noproxy '*' --location \"$1\"\n");
    std::fs::set_permissions(&browser, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let yard = yard.env("BROWSER", &browser);
    let added = yard.run(&["add", "--mcp", &format!("{url}/mcp"), "--name", "far"]).ok();
    yard.shell(added.advice()).ok();
    let server = yard.serve();
    let (agent, mut control) = (server.with_key(&yard.shell("key create").line()), server.nobody());
    control.url = url;
    let echo = |number: usize| match number % 2 {
        0 => agent.call("far::echo", json!({"text": "a"})).result(),
        _ => yard.call("far::echo", json!({"text": "a"})).json(),
    };
    echo(0);
    control.ask("POST /control", json!({"access": null}));
    std::thread::scope(|scope| {
        (0..10).for_each(|number| _ = scope.spawn(move || assert_eq!(text_of(&echo(number)), "a")))
    });
    assert_eq!(control.ask("POST /control", json!({"access": null, "outages": 99})).ok()["refreshes"], 1);
    yard.call("far::echo", json!({})).fails_with("the login is kept");
    control.ask("POST /control", json!({"outages": 0}));
    echo(1);
    let database = ["toolyard.db", "toolyard.db-wal"]
        .map(|file| std::fs::read(yard.path("home").join(file)).unwrap_or_default())
        .concat();
    assert!(!String::from_utf8_lossy(&database).contains("refresh-token"));
}

fn form(client: &Client, path: &str, fields: &[(&str, &str)]) -> Answer {
    client
        .request(&format!("POST {path}"))
        .body(url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish())
        .into()
}

#[test]
fn a_client_gets_only_what_its_user_allowed() {
    let yard = TestYard::new().with("server.rate.sign_in = 1000");
    let server = yard.serve();
    let (user, nobody, back) = (server.user(&yard, "user"), server.nobody(), "http://127.0.0.1:5555/back");
    let challenge =
        nobody.rpc("/mcp", None, "ping", json!({})).headers["www-authenticate"].to_str().unwrap().to_owned();
    assert!(
        challenge.contains(&format!("resource_metadata=\"{}/.well-known/oauth-protected-resource/mcp\"", server.url))
    );
    nobody
        .ask("POST /oauth/register", json!({"redirect_uris": ["http://example.com/"]}))
        .fails(400, "invalid_redirect_uri");
    let registered = nobody
        .ask("POST /oauth/register", json!({"client_name": "<b>App", "redirect_uris": ["http://127.0.0.1:1/back"]}))
        .json;
    let client_id = registered["client_id"].as_str().unwrap();
    let page = |redirect: &str, resource: &str| {
        format!(
            "/oauth/authorize?response_type=code&client_id={client_id}&redirect_uri={redirect}&code_challenge={CHALLENGE}&code_challenge_method=S256&state=s&scope=run+approve&resource={resource}"
        )
    };
    let good = page(back, &format!("{}/mcp", server.url));
    let shown = String::from_utf8(nobody.get(&good).bytes).unwrap();
    assert!(shown.contains("b&#62;App") && shown.contains("<b>127.0.0.1</b>"), "{shown}");
    for bad in [
        page("http://127.0.0.1:5555/other", &server.url),
        page(back, "https://example.com/mcp"),
        good.replace("S256", "plain"),
    ] {
        assert_eq!(form(&user, &bad, &[("decision", "allow")]).status, 400);
    }
    assert_eq!(
        Answer::from(
            user.request(&format!("POST {good}")).header("origin", "https://example.com").body("decision=allow")
        )
        .status,
        403
    );
    assert_eq!(form(&user.new_key(json!({})), &good, &[("decision", "allow")]).status, 403);
    assert_eq!(form(&nobody, &good, &[("decision", "allow"), ("name", "user"), ("password", "wrong")]).status, 401);
    let answer = |decision: &str| -> BTreeMap<String, String> {
        let answer = form(&nobody, &good, &[("decision", decision), ("name", "user"), ("password", PASSWORD)]);
        url::Url::parse(answer.headers["location"].to_str().unwrap()).unwrap().query_pairs().into_owned().collect()
    };
    assert_eq!(answer("deny")["error"], "access_denied");
    let redeem = |code: &str, verifier: &str| {
        form(
            &nobody,
            "/oauth/token",
            &[
                ("grant_type", "authorization_code"),
                ("client_id", client_id),
                ("code", code),
                ("code_verifier", verifier),
                ("redirect_uri", back),
            ],
        )
    };
    redeem(&answer("allow")["code"], "another").fails(400, "invalid_grant");
    let allowed = answer("allow");
    assert_eq!((allowed["state"].as_str(), &allowed["iss"]), ("s", &server.url));
    nobody.ask("POST /api/auth/redeem", json!({"code": allowed["code"]})).fails(401, "wrong");
    let tokens = redeem(&allowed["code"], VERIFIER).ok();
    redeem(&allowed["code"], VERIFIER).fails(400, "invalid_grant");
    assert_eq!(tokens["scope"], "run");

    let with = |tokens: &Value, kind: &str| server.with_key(tokens[kind].as_str().unwrap());
    with(&tokens, "access_token").rpc("/mcp", None, "ping", json!({})).ok();
    with(&tokens, "access_token").rpc("/api/mcp/registry/http", None, "ping", json!({})).fails(401, "another endpoint");
    with(&tokens, "access_token").call("a::b", json!({})).fails(401, "only for MCP");
    with(&tokens, "refresh_token").rpc("/mcp", None, "ping", json!({})).fails(401, "wrong");
    let refresh = || {
        form(
            &nobody,
            "/oauth/token",
            &[
                ("grant_type", "refresh_token"),
                ("client_id", client_id),
                ("refresh_token", tokens["refresh_token"].as_str().unwrap()),
            ],
        )
    };
    let renewed = refresh().ok();
    refresh().fails(400, "has been used");
    with(&renewed, "access_token").rpc("/mcp", None, "ping", json!({})).ok();
    user.laptop().run(&["key", "revoke", "<b>App"]).ok();
    with(&renewed, "access_token").rpc("/mcp", None, "ping", json!({})).fails(401, "revoked");
}
