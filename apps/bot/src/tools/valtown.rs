//! Vals on Val Town. A val is a folder of files.

use hyper::Method;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_app::ui::segment;
use toolyard_types::{Error, ErrorKind, Result};

use super::{Cx, Table};

const SOURCE: &str = "valtown";
const API: &str = "https://api.val.town/v2";
const KEY: &str = "VAL_TOWN_API_KEY";

pub(super) fn add_to(table: &mut Table) {
    table
        .add(SOURCE, "createVal", "Makes a val on Val Town, with one file of TypeScript.", create)
        .asks_first()
        .needs(&[KEY]);
    table.add(SOURCE, "readVal", "Reads a val on Val Town, and one of its files.", read).needs(&[KEY]);
    table.add(SOURCE, "updateVal", "Writes a file of a val on Val Town.", update).asks_first().needs(&[KEY]);
    table.add(SOURCE, "deleteVal", "Deletes a val on Val Town.", delete).asks_first().needs(&[KEY]);
}

fn usual_path() -> String {
    "main.ts".into()
}

#[derive(Deserialize, JsonSchema)]
struct File {
    code: String,
    #[serde(default = "usual_path")]
    path: String,
    /// The default for a new file is script.
    #[serde(rename = "type")]
    #[schemars(regex(pattern = "^(http|script|interval|email|file)$"))]
    kind: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct New {
    name: String,
    /// The default is private.
    #[schemars(regex(pattern = "^(public|unlisted|private)$"))]
    privacy: Option<String>,
    #[serde(flatten)]
    file: File,
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    /// Its id, or USER/NAME.
    #[schemars(regex(pattern = r"^[\w-]+(/[\w-]+)?$"))]
    val: String,
}

#[derive(Deserialize, JsonSchema)]
struct Reading {
    #[serde(flatten)]
    named: Named,
    #[serde(default = "usual_path")]
    path: String,
}

#[derive(Deserialize, JsonSchema)]
struct Writing {
    #[serde(flatten)]
    named: Named,
    #[serde(flatten)]
    file: File,
}

async fn ask(cx: &Cx, method: Method, path: &str, body: Option<Value>) -> Result<Value> {
    let service = cx.service("Val Town");
    service.json(method, &format!("{API}{path}"), Some(&service.bearer(KEY)?), body.as_ref()).await
}

fn path_of(val: &Value) -> String {
    format!("/vals/{}", segment(val["id"].as_str().unwrap_or_default()))
}

async fn find(cx: &Cx, Named { val }: Named) -> Result<Value> {
    ask(cx, Method::GET, &format!("{}/vals/{val}", if val.contains('/') { "/alias" } else { "" }), None).await
}

async fn write(cx: &Cx, val: &Value, File { code, path, kind }: &File, method: Method) -> Result<Value> {
    let mut body = json!({"content": code});
    kind.as_deref().or((method == Method::POST).then_some("script")).iter().for_each(|kind| body["type"] = json!(kind));
    ask(cx, method, &format!("{}/files?path={}", path_of(val), segment(path)), Some(body)).await
}

async fn create(cx: Cx, New { name, privacy, file }: New) -> Result<Value> {
    let val = ask(
        &cx,
        Method::POST,
        "/vals",
        Some(json!({"name": name, "privacy": privacy.as_deref().unwrap_or("private")})),
    )
    .await?;
    let written = write(&cx, &val, &file, Method::POST).await.map_err(|error| Error {
        message: format!("the val {} was made, and its file was not: {error}", val["id"]),
        ..error.hint("write it with updateVal")
    });
    Ok(json!({"file": written?, "val": val}))
}

async fn read(cx: Cx, Reading { named, path }: Reading) -> Result<Value> {
    let (val, service) = (find(&cx, named).await?, cx.service("Val Town"));
    let url = format!("{API}{}/files/content?path={}", path_of(&val), segment(path));
    let content = service.send(Method::GET, &url, &[("authorization", &service.bearer(KEY)?)], None).await?;
    Ok(json!({"val": val, "code": String::from_utf8_lossy(content.body())}))
}

async fn update(cx: Cx, Writing { named, file }: Writing) -> Result<Value> {
    let val = find(&cx, named).await?;
    match write(&cx, &val, &file, Method::PUT).await {
        Err(error) if error.kind == ErrorKind::NotFound => write(&cx, &val, &file, Method::POST).await,
        written => written,
    }
}

async fn delete(cx: Cx, named: Named) -> Result<Value> {
    let val = find(&cx, named).await?;
    ask(&cx, Method::DELETE, &path_of(&val), None).await.map(|_| json!({"deleted": val["id"]}))
}
