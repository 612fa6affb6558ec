//! The registry's URLs, who may see and rewrite a resume, and the pages in a browser.

use std::process::Command;

use serde_json::json;

use crate::file_server::FileServer;
use crate::model_mock::ModelMock;
use crate::resume::{sample, shorter};
use crate::resume_jobs::many_jobs;
use crate::server::Answer;
use crate::yard::{TestYard, fixture, node};

fn open_to_all(github: &FileServer) -> TestYard {
    let settings = format!("[apps.resume]\ngithub_api = {:?}\nvisitor_rewrites_per_hour = 1", github.url);
    let yard = TestYard::new().with("server.public_listing = true").with(&settings);
    yard.shell("app enable resume").ok();
    yard
}

fn text(answer: Answer) -> String {
    let text = String::from_utf8(answer.bytes).unwrap();
    assert_eq!(answer.status, 200, "{text}");
    text
}

#[test]
fn any_site_reads_a_published_resume_and_nothing_else() {
    let github = FileServer::start(None);
    let yard = open_to_all(&github);
    yard.run(&["resume", "import", &yard.write("resume.json", sample().to_string())]).ok();
    let server = yard.serve();
    let read = |path: &str| {
        let request = server.nobody().request(&format!("GET /apps/resume/{path}"));
        let answer = request.header("origin", "https://elsewhere.test").send().unwrap();
        (answer.status().is_success(), answer.headers().contains_key("access-control-allow-origin"))
    };
    assert_eq!(read("owner.json"), (false, true));
    yard.shell("resume publish").ok();
    assert_eq!([read("owner.json"), read("owner/timeline")], [(true, true), (false, false)]);
}

#[test]
fn the_registrys_urls_serve_gists_in_sandboxed_themes() {
    let github = FileServer::start(None);
    let yard = open_to_all(&github);
    let gist =
        |name: &str| json!({"files": {name: {"filename": name, "raw_url": format!("{}/raw/{name}", github.url)}}});
    github.put("/users/coder/gists?per_page=100&page=1", json!(vec![gist("notes.md"); 100]).to_string());
    github.put(
        "/users/coder/gists?per_page=100&page=2",
        json!(["resume.json", "themed.json", "bad.json"].map(gist)).to_string(),
    );
    github.put("/raw/resume.json", sample().to_string());
    github.put("/raw/themed.json", r#"{"basics": {"name": "Themed"}, "meta": {"theme": "nosy"}}"#);
    github.put("/raw/bad.json", r#"{"work": 1}"#);
    let secret = yard.write("secret.txt", "private");
    let nosy = format!(
        "export default {{ render: async (it) => it.basics.name + ' ' + (await import('node:fs')).existsSync({secret:?}) }};"
    );
    yard.write("nosy/package.json", r#"{"name": "jsonresume-theme-nosy", "version": "1.0.0", "type": "module"}"#);
    yard.write("nosy/index.js", nosy);
    yard.shell("add ./nosy").ok();
    let server = yard.serve();
    let get = |path: &str| server.nobody().get(&format!("/apps/resume/{path}"));

    let themed = get("coder?gistname=themed.json");
    assert!(themed.headers["content-security-policy"].to_str().unwrap().starts_with("sandbox "));
    assert_eq!(text(themed), "Themed false");
    assert_eq!(text(get("api/resume/coder?theme=NOSY")), "Sample Candidate false");
    assert!(text(get("coder.template")).contains("<h1>Sample Candidate</h1>"));
    assert_eq!(get("coder.json").ok().to_string(), sample().to_string());
    assert_eq!(get("coder.pdf").headers["content-type"], "application/pdf");
    yard.write("code.png", get("coder.qr").bytes);
    assert_eq!(yard.read_as_a_reader("code.png").trim(), format!("{}/apps/resume/coder", server.url));
    assert!(
        get("coder?theme=random&a=b").headers["location"]
            .to_str()
            .unwrap()
            .starts_with("/apps/resume/coder?a=b&theme=")
    );
    assert_eq!(github.requests().iter().filter(|path| *path == "/raw/resume.json").count(), 1);
    for (path, cause) in [
        ("nobody", "no public gist"),
        ("coder.doc", "no format"),
        ("coder?gistname=bad", "not valid"),
        ("coder?theme=absent", "not installed"),
    ] {
        get(&format!("api/resume/{path}")).fails(400, cause);
    }
    assert_eq!(get("api/themes").ok(), json!(["toolyard", "nosy"]));
    assert_eq!(get("api/schema").ok()["properties"]["work"]["type"], "array");
    let post = |resume| server.nobody().ask("POST /apps/resume/api/theme/nosy", json!({"resume": resume}));
    assert_eq!(text(post(sample())), "Sample Candidate false");
    post(json!({})).fails(400, "name");
    assert!(text(get("coder/timeline")).contains("Millstone Labs"));
    assert_eq!(get("coder/jobs").status, 303);
    assert_eq!(yard.shell("resume import gist:coder").json()["version"], 1);
}

#[test]
fn a_resume_is_private_and_costs_nothing_until_its_owner_says() {
    let (github, mock) = (FileServer::start(None), ModelMock::start());
    let yard = open_to_all(&github).on_postgres().with_models(&mock);
    yard.shell("app enable resume").ok();
    let (yard, path) = (yard.with_resume(), "/apps/resume/api/resume/owner.json");
    let server = yard.serve();
    let (stranger, other, agent) =
        (server.nobody(), server.user(&yard, "other"), server.with_key(&yard.shell("key create").line()));
    for client in [&stranger, &other] {
        client.get(path).fails(400, "no published resume");
        assert_eq!(client.get("/apps/resume/owner/json").status, 400);
    }
    agent.get(path).ok();
    for action in ["publish", "save", "undo", "remove"] {
        agent.ask(&format!("POST /apps/resume/api/stored/resume/{action}"), json!({})).fails(403, "lacks the scope");
    }
    yard.shell("resume publish").ok();
    mock.script(shorter());
    assert_eq!(stranger.get(path).ok(), sample());
    assert_eq!(other.get("/apps/resume/owner/history").status, 403);
    stranger.get(&format!("{path}?llm=shorter")).fails(403, "visitors may not");
    other.get(&format!("{path}?llm=shorter")).fails(422, "OPENAI_API_KEY");
    assert_eq!(mock.requests().len(), 0);
    yard.shell("resume publish --allow-rewrites").ok();
    for _ in 0..2 {
        assert_eq!(stranger.get(&format!("{path}?llm=shorter")).ok()["work"][0]["summary"], "Leads billing.");
    }
    stranger.get(&format!("{path}?llm=longer")).fails(429, "limit of 1 rewrites");
    assert_eq!((mock.requests().len(), stranger.get(path).ok()), (4, sample()));
    yard.shell("resume unpublish").ok();
    stranger.get(&format!("{path}?llm=shorter")).fails(400, "no published resume");
}

#[test]
fn every_page_works_in_a_browser() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock);
    yard.shell("app enable resume").ok();
    let (server, jobs) = (yard.serve(), yard.write("jobs.jsonl", many_jobs(1000)));
    let mut script = Command::new(node());
    script.args([
        &fixture("browser/resume.mjs"),
        &server.sign_in_link,
        &mock.url,
        &fixture("resume/resume.json"),
        &jobs,
    ]);
    assert!(script.status().unwrap().success());
}
