//! The resume app at the command line: checking, rendering, editing, rewriting and importing.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::model_mock::ModelMock;
use crate::yard::{TestYard, fixture, node, provided, repository};

pub fn sample() -> Value {
    serde_json::from_slice(&fs::read(fixture("resume/resume.json")).unwrap()).unwrap()
}

pub fn shared(path: &str) -> Option<PathBuf> {
    let found = Some(repository().join("../shared/data").join(path)).filter(|path| path.exists());
    if found.is_none() {
        eprintln!("../shared/data/{path} is absent, so it is not checked");
    }
    found
}

pub fn rewords(when: &str, texts: &[&str]) -> Value {
    json!({"when": when, "text": json!({"texts": texts}).to_string(), "repeats": true})
}

/// An answer for each entry of the sample.
pub fn shorter() -> [Value; 4] {
    [
        rewords("Harbour", &["Leads billing.", "Cut builds from 40 to 8 minutes", "Saved $90,000 with PostgreSQL"]),
        rewords("Millstone", &["Wrote the order system.", "Ran search"]),
        rewords("Tide", &["Predicts tides."]),
        rewords("Builds payment", &["Builds payment services."]),
    ]
}

impl TestYard {
    pub fn with_resume(self) -> Self {
        self.run(&["resume", "import", &fixture("resume/resume.json")]).ok();
        self
    }

    pub fn read_as_a_reader(&self, file: &str) -> String {
        let read = Command::new(node()).arg(fixture("resume/read-file.mjs")).arg(self.path(file)).output().unwrap();
        assert!(read.status.success(), "{}", String::from_utf8_lossy(&read.stderr));
        String::from_utf8(read.stdout).unwrap()
    }
}

#[test]
fn the_schemas_own_cases_pass() {
    let Some(folder) = shared("jsonresume/schema-tests") else { return };
    let yard = TestYard::new();
    let server = yard.serve();
    let (client, mut count) = (server.with_key(&yard.shell("key create").line()), 0);
    for file in fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()) {
        let cases: serde_json::Map<_, _> = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        for (name, case) in cases {
            let resume = if case.is_string() { json!({"work": [{"startDate": case}]}) } else { case };
            let is_valid = client.call("resume::validate", json!({"resume": resume})).result()["valid"] == true;
            assert_eq!(is_valid, !name.to_lowercase().contains("invalid"), "{name} in {}", file.display());
            count += 1;
        }
    }
    assert!(count > 200, "only {count} cases");
}

#[test]
fn faults_are_named_and_hand_written_files_are_read() {
    let yard = TestYard::new();
    yard.write(
        "resume.json",
        "\u{feff}{\r\n// mine\r\n\"work\": [{\"endDate\": \"Present\", \"url\": \"example.com\"},]}",
    );
    let checked = yard.shell("resume validate");
    assert_eq!(checked.code, 1);
    assert!(checked.stdout.contains(r#"work[0].endDate: "Present" must be a date"#), "{}", checked.stdout);
    yard.shell("resume render").fails_with("work[0].url");
    yard.write(
        "loose.json",
        r#"{"meta": {"skipValidation": true}, "basics": 4, "work": [7, {"name": "Kept", "endDate": "Now"}]}"#,
    );
    assert!(yard.shell("resume render loose.json -f txt").ok().stdout.contains("Kept"));
    yard.shell("resume render loose.json -o loose.json").fails_with("would replace the resume");
}

#[test]
fn every_format_keeps_the_text_as_text() {
    let (yard, mut resume) = (TestYard::new(), sample());
    resume["work"][0]["summary"] = r"<script>alert(1)</script> \input{x} 10→20".into();
    resume["work"][0]["url"] = "javascript:alert(1)".into();
    let older =
        (0..30).map(|at| json!({"name": format!("Employer{at}"), "position": "Clerk", "summary": "word ".repeat(90)}));
    resume["work"].as_array_mut().unwrap().extend(older);
    yard.write("resume.json", resume.to_string());
    let render = |format: &str| yard.shell(&format!("resume render -f {format}")).ok().stdout;
    let html = render("html");
    assert!(html.contains("Mar 2022 – Present") && !html.contains("<script") && !html.contains("javascript:"));
    assert_eq!(render("json").trim(), format!("{resume:#}"));
    assert!(render("yaml").starts_with("x-first:") && render("rendercv").contains("end_date: present"));
    assert!(render("tex").contains(r"\textbackslash{}input\{x\}") && render("tex").contains(r"\$90,000 \& 12\%"));
    assert!(render("agent").contains("## Experience") && render("txt").contains("  * Responsible for"));
    yard.shell("resume render -o cv.pdf").ok();
    let text = yard.read_as_a_reader("cv.pdf");
    for part in ["Sample Candidate", "Zürich, Kraków and Αθήνα", "10→20", "Employer29", "English: Native", "\u{c}"]
    {
        assert!(text.contains(part), "no {part} in {text}");
    }
    assert_eq!(text.matches("word").count(), 30 * 90);
    yard.shell("resume render -o cv.png").ok();
    assert_eq!(yard.read_as_a_reader("cv.png").trim(), "https://example.com/cv");
    yard.write("other.json", r#"{"basics": {"name": "見本"}}"#);
    yard.shell("resume render other.json -o other.pdf").fails_with("cannot draw these: 見本");
}

#[test]
fn real_themes_render_as_resumed_does() {
    let (yard, mut files) = (TestYard::new(), vec![PathBuf::from(fixture("resume/resume.json"))]);
    let samples = shared("jsonresume").into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    files.extend(
        samples.map(|file| file.unwrap().path()).filter(|file| file.to_string_lossy().ends_with(".resume.json")),
    );
    for (theme, version) in provided("TOOLYARD_RESUME_THEMES").split(' ').filter_map(|it| it.split_once('@')) {
        let package = format!("jsonresume-theme-{theme}");
        yard.run(&["add", &format!("{package}@{version}")]).ok();
        for file in files.iter().map(|file| file.to_str().unwrap()) {
            let mut peer = Command::new(node());
            peer.env_clear()
                .env("TZ", "UTC")
                .arg(provided("TOOLYARD_RESUMED"))
                .args(["render", file, "-t", &package, "-o"]);
            assert!(peer.arg(yard.path("theirs.html")).output().unwrap().status.success());
            yard.run(&["resume", "render", file, "-t", &theme.to_uppercase(), "-o", "ours.html"]).ok();
            let [theirs, ours] = ["theirs.html", "ours.html"].map(|name| fs::read_to_string(yard.path(name)).unwrap());
            assert!(theirs == ours, "{theme} differs on {file}");
        }
    }
    yard.write("resume.json", r#"{"meta": {"theme": "../home"}}"#);
    yard.shell("resume render").fails_with("not the name of a theme");
}

#[test]
fn a_stored_resume_has_a_history_and_undo() {
    for yard in [TestYard::new(), TestYard::new().on_postgres()].map(TestYard::with_resume) {
        let edit = |target: &str, patch: Value| yard.run(&["resume", "edit", target, &patch.to_string()]);
        let label = || yard.shell("resume render @resume -f json").json()["basics"]["label"].clone();
        let mut expected = sample();
        expected["basics"]["label"] = "One".into();
        let printed = edit(&fixture("resume/resume.json"), json!({"basics": {"label": "One"}})).ok().stdout;
        assert_eq!(printed.trim(), format!("{expected:#}"));
        for label in ["One", "One", "Two\0"] {
            edit("@resume", json!({"basics": {"label": label}})).ok();
        }
        edit("@resume", json!({"work": [{"position": "Backend Engineer", "summary": "x"}]})).fails_with("ambiguous");
        assert_eq!(yard.shell("resume history --json").json().as_array().unwrap().len(), 3);
        for wanted in ["One", "Backend Engineer"] {
            yard.shell("resume undo").ok();
            assert_eq!(label(), wanted);
        }
        yard.shell("resume undo").fails_with("no change to undo");
        yard.shell("resume undo --to 3").ok();
        assert_eq!(label(), "Two\0");
        yard.shell("resume remove resume").ok();
        yard.shell("resume history").fails_with("no stored resume");
    }
}

#[test]
fn a_rewrite_keeps_facts_is_cached_and_fails_aloud() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_resume();
    let transform = |target: &str, instruction: &str| yard.run(&["resume", "transform", target, instruction]);
    mock.script(shorter());
    let mut expected = sample();
    expected["basics"]["summary"] = "Builds payment services.".into();
    let after = transform("@resume", "shorter").json();
    assert_eq!((&after["basics"], &after["education"]), (&expected["basics"], &expected["education"]));
    assert_eq!(after["work"][0]["highlights"][1], "Saved $90,000 with PostgreSQL");
    assert_eq!(mock.requests().len(), 4);
    mock.script([]);
    assert_eq!(transform("@resume", "shorter").json(), after);
    assert_eq!(mock.requests().len(), 0);

    for (text, cause) in
        [("Saved $900,000", "$900000 is not in the original"), ("Saved money at Millstone", "`Millstone`")]
    {
        mock.script([rewords("Harbour", &["Leads billing.", "Cut builds", text])].into_iter().chain(shorter()));
        transform("@resume", "boast").fails_with(cause);
    }
    mock.script([json!({"text": "{\"texts\": [\"", "ending": "length", "repeats": true})]);
    assert_eq!(transform("@resume", "cut off").code, 1);

    let job = |at| json!({"name": "Works", "startDate": format!("{}", 1990 + at), "highlights": [format!("Did task {at}. {}", "And more. ".repeat(200))]});
    yard.write("long.json", json!({"work": (0..35).map(job).collect::<Value>()}).to_string());
    mock.script([rewords("Works", &["Did it."])]);
    let long = transform("long.json", "shorter").json();
    assert!((0..35).all(|at| long["work"][at]["highlights"][0] == "Did it."));
    yard.write("done.json", long.to_string());
    transform("done.json", "shorter").fails_with("changed nothing");
}

#[test]
fn linkedins_export_becomes_a_resume() {
    let yard = TestYard::new();
    let profile = "\u{feff}First Name,Last Name,Address,Birth Date,Headline,Geo Location,Websites\r\n\
        Sample,Candidate,1 Private Lane,\"Jan 1, 1990\",Baker,Leeds,[PERSONAL:example.com]\r\n";
    yard.write("export/Profile.csv", profile);
    let positions = "Company Name,Title,Description,Location,Started On,Finished On\n\
        Crumb,Baker,\"Rye,\nand spelt\",,Mar 2021,\nLoaf,Baker,,York,2018,Feb 2021\n";
    yard.write("export/Positions.csv", positions);
    yard.write(
        "export/Email Addresses.csv",
        "Email Address,Confirmed,Primary\nold@example.com,Yes,No\nnew@example.com,Yes,Yes\n",
    );
    yard.write("export/Skills.csv", "Notes:\n\"Some words, first\"\n\nName\nBaking\n");
    yard.write("export/messages.csv", [0xff, 0x00]);
    let zipped = Command::new("python3")
        .args(["-m", "zipfile", "-c", "export.zip", "export"])
        .current_dir(yard.path(""))
        .status();
    assert!(zipped.unwrap().success());
    for source in ["export.zip", "export"] {
        assert_eq!(yard.run(&["resume", "import", source]).json(), json!({"stored": "resume", "version": 1}));
    }
    let expected = json!({
        "basics": {"name": "Sample Candidate", "label": "Baker", "email": "new@example.com", "url": "https://example.com", "location": {"region": "Leeds"}},
        "work": [
            {"name": "Crumb", "position": "Baker", "startDate": "2021-03", "summary": "Rye,\nand spelt"},
            {"name": "Loaf", "position": "Baker", "location": "York", "startDate": "2018", "endDate": "2021-02"},
        ],
        "skills": [{"name": "Baking"}],
    });
    assert_eq!(yard.shell("resume render -f json").json(), expected);
}
