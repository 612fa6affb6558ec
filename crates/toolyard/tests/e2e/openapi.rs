//! OpenAPI documents as sources.

use serde_json::{Value, json};

use crate::network_mock::NetworkMock;
use crate::server::column;
use crate::yard::{TestYard, node, provided};

fn yard_and_mock() -> (TestYard, NetworkMock) {
    let mock = NetworkMock::start(node());
    (TestYard::new().with(&mock.settings()), mock)
}

#[test]
fn githubs_document_imports_and_calls() {
    let (yard, mock) = yard_and_mock();
    let document =
        format!("{}/node_modules/@octokit/openapi/generated/api.github.com.json", provided("TOOLYARD_TEST_MCP_PEERS"));
    yard.set_secret("TOKEN", "the-real-value");
    let added = yard
        .run(&[
            "add",
            "--openapi",
            &document,
            "--name",
            "github",
            "--url",
            "https://a.test/v3",
            "--header",
            "Authorization: Bearer ${TOKEN}",
        ])
        .ok();
    assert!(added.stdout.lines().count() > 1000 && !added.stderr.contains("warning"), "{}", added.stderr);
    assert!(yard.shell("search create an issue comment").line().contains("github::issues_create-comment"));
    let created = yard
        .call("github::issues_create", json!({"owner": "a/b", "repo": "r", "body": {"title": "é", "labels": ["x"]}}))
        .json();
    assert!(created["status"] == 200 && !created.to_string().contains("the-real-value"));
    yard.call(
        "github::issues_list-for-repo",
        json!({"owner": "o", "repo": "r", "state": "all", "labels": "a,b", "per_page": 2}),
    )
    .ok();
    yard.call("github::repos_get-content", json!({"owner": "o", "repo": "r", "path": "docs/a b.md"})).ok();
    yard.call("github::repos_get-content", json!({"owner": "o", "repo": "r", "path": "../../x"}))
        .fails_with("cannot be empty");
    yard.call("github::issues_create", json!({"owner": "o", "repo": "r", "body": {}}))
        .fails_with(r#""title" is a required property"#);
    let requests = Value::from(mock.take_requests());
    assert_eq!(
        column(&requests, "url"),
        [
            "/v3/repos/a%2Fb/r/issues",
            "/v3/repos/o/r/issues?state=all&labels=a%2Cb&per_page=2",
            "/v3/repos/o/r/contents/docs/a%20b.md"
        ]
    );
    assert_eq!(
        (&requests[0]["method"], &requests[0]["body"]),
        (&json!("POST"), &json!(r#"{"title":"é","labels":["x"]}"#))
    );
    assert_eq!(
        (&requests[0]["headers"]["authorization"], &requests[0]["headers"]["content-type"]),
        (&json!("Bearer the-real-value"), &json!("application/json"))
    );
}

const SHOP: &str = "\u{feff}openapi: 3.0.3\r
info: { title: Pet Shop, version: 1.0 }\r
servers: [{ url: 'https://{host}', variables: { host: { default: a.test } } }]\r
components:\r
  securitySchemes:\r
    apiKey: { type: apiKey, in: query, name: key }\r
    login: { type: http, scheme: basic }\r
paths:\r
  /pets/{id}:\r
    parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]\r
    patch:\r
      security: [{ apiKey: [] }]\r
      parameters: [{ name: id, in: query, schema: { type: string, enum: [no, on] } }]\r
      requestBody:\r
        content:\r
          application/x-www-form-urlencoded:\r
            schema: { properties: { name: { type: string, nullable: true }, age: { type: integer, default: 1 } } }\r
      responses: { 200: { description: Done } }\r
  /photos:\r
    post:\r
      operationId: upload\r
      security: [{ login: [] }]\r
      requestBody: { content: { multipart/form-data: { schema: { properties: { file: { type: string, format: binary } } } } } }\r
  /redirect:\r
    get: { operationId: go, security: [{ login: [] }], parameters: [{ name: to, in: query, schema: { type: string } }] }\r
";

#[test]
fn security_schemes_are_secrets_that_go_only_to_their_host() {
    let (yard, mock) = yard_and_mock();
    assert_eq!(
        yard.run(&["add", "--openapi", &yard.write("shop.yaml", SHOP)]).line(),
        "pet-shop::patch_pets_id\npet-shop::upload\npet-shop::go"
    );
    let patch = json!({"path_id": 7, "id": "no", "body": {"name": "a&b"}});
    yard.set_secret("PET_SHOP_API_KEY", "the-real-value");
    let lacking = yard.call("pet-shop::patch_pets_id", patch.clone()).fails_with("needs PET_SHOP_API_KEY");
    yard.shell(lacking.advice()).ok();
    yard.call("pet-shop::patch_pets_id", patch).ok();
    yard.set_secret("PET_SHOP_LOGIN", "user:password");
    yard.shell("grant pet-shop --secret PET_SHOP_LOGIN --host a.test").ok();
    yard.call("pet-shop::upload", json!({"body": {"file": "aGVsbG8="}})).ok();
    yard.shell(
        yard.call("pet-shop::go", json!({"to": "https://b.test/file"})).fails_with("b.test is not granted").advice(),
    )
    .ok();
    yard.call("pet-shop::go", json!({"to": "https://b.test/file"})).ok();
    let requests = mock.take_requests();
    assert_eq!(
        (&requests[0]["url"], &requests[0]["body"]),
        (&json!("/pets/7?id=no&key=the-real-value"), &json!("name=a%26b"))
    );
    assert_eq!(requests[1]["headers"]["authorization"], "Basic dXNlcjpwYXNzd29yZA==");
    assert!(
        requests[1]["body"]
            .as_str()
            .unwrap()
            .contains("filename=\"file\"\r\nContent-Type: application/octet-stream\r\n\r\nhello\r\n")
    );
    assert_eq!((&requests[4]["url"], &requests[4]["headers"]["authorization"]), (&json!("/file"), &Value::Null));
    yard.run(&["add", "--openapi", &yard.write("old.json", r#"{"swagger": "2.0"}"#)]).fails_with("Swagger 2");
    yard.run(&["add", "--openapi", &yard.write("bad.yaml", "a: [")]).fails_with("not an OpenAPI document");
}

#[test]
fn report_11_recursive_schemas_end_and_no_reference_is_fetched() {
    let (yard, mock) = yard_and_mock();
    let (to, outside) = (
        |name: &str| json!({"$ref": format!("#/components/schemas/{name}")}),
        format!("http://127.0.0.1:{}/schema", mock.port("http")),
    );
    let taking = |name: &str, schema: Value| json!({"post": {"operationId": name, "requestBody": {"content": {"application/json": {"schema": schema}}}}});
    let document = json!({
        "openapi": "3.1.0",
        "info": {"title": "loops"},
        "servers": [{"url": "https://a.test"}],
        "paths": {"/a": taking("comment", to("Comment")), "/b": taking("cycle", to("A")), "/c": taking("outside", json!({"$ref": outside}))},
        "components": {"schemas": {
            "Comment": {"type": "object", "properties": {"parent": to("Comment"), "text": {"type": "string"}}},
            "A": {"allOf": [to("B"), {"required": ["a"]}]},
            "B": {"allOf": [to("A"), {"required": ["b"]}]},
        }},
    });
    let added = yard.run(&["add", "--openapi", &yard.write("loops.json", document.to_string())]).ok();
    assert!(
        added.stdout == "loops::comment\nloops::cycle\n" && added.stderr.contains("warning: outside: unresolved"),
        "{added:?}"
    );
    yard.call("loops::comment", json!({"body": {"parent": {"parent": {"text": 1}}}}))
        .fails_with("body.parent.parent.text");
    yard.call("loops::cycle", json!({"body": {"a": 1}})).fails_with(r#""b" is a required property"#);
    assert!(mock.take_requests().is_empty());
    yard.call("loops::cycle", json!({"body": {"a": 1, "b": 2}})).ok();
}
