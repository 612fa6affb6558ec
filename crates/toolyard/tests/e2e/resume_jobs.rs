//! Importing and matching jobs, the advice that comes of them, and the coach.

use std::fs;

use serde_json::{Value, json};

use crate::model_mock::{ModelMock, calls, says};
use crate::resume::shared;
use crate::server::column;
use crate::yard::{TestYard, fixture, provided};

fn with_jobs(yard: TestYard) -> TestYard {
    assert_eq!(yard.run(&["resume", "import", &fixture("resume/jobs.csv")]).json()["added"], 5);
    yard.with_resume()
}

/// Kubernetes is asked for in the later months alone.
pub fn many_jobs(count: usize) -> String {
    let job = |at: usize| {
        let titles =
            ["Backend Engineer", "Senior Backend Engineer", "Data Engineer", "Lead Platform Engineer", "Web Developer"];
        let skills = ["Python", "Docker", "JS", "SQL", "Go", "AWS", "React", "Kafka", "Rust", "Redis", "Linux"];
        let mut skills = vec![skills[at % 3], skills[at % 11], skills[at / 11 % 11], skills[at / 7 % 11]];
        skills.extend((at % 4 >= 2).then_some("k8s"));
        let salary = if at.is_multiple_of(100) { 9_000_000 } else { 60_000 + at * 37 % 90 * 1000 };
        let (company, date) = (format!("<img src=x onerror=alert({at})>"), format!("2026-0{}-10", 1 + at % 4));
        format!(
            "{}\n",
            json!({"id": at, "title": titles[at % 5], "company": company, "skills": skills, "remote": at % 7 < 3, "salary": salary, "posted_at": date})
        )
    };
    (0..count).map(job).collect()
}

#[test]
fn jobs_are_matched_by_words_and_meaning_with_reasons_and_gaps() {
    let yard = with_jobs(TestYard::new().with(&format!("search.model = {:?}", provided("TOOLYARD_TEST_MODEL"))));
    let found = yard.shell("resume match --json").json();
    assert_eq!(column(&found, "title")[..3], ["Senior Backend Engineer", "Backend Developer", "Platform Engineer"]);
    assert_eq!(
        (&found[0]["shared"], &found[0]["gaps"]),
        (&json!(["JavaScript", "PostgreSQL", "Docker", "Backend development"]), &json!(["Kubernetes"]))
    );
    assert_eq!(found[1]["gaps"], json!(["Kafka"]), "who knows PostgreSQL knows SQL");
    assert!(yard.shell("resume match").ok().stdout.contains("You have 4 of its 5 skills"));
    assert_eq!(
        yard.run(&["resume", "match", "--json", "--query", "cake and dessert cook"]).json()[0]["title"],
        "Pastry Chef"
    );
    assert_eq!(
        column(&yard.shell("resume match --json --remote --min-salary 85001").json(), "title"),
        ["Platform Engineer"]
    );
    let pathway = yard.shell("resume pathways --json").json()[0].take();
    assert_eq!((&pathway["role"], &pathway["toLearn"]), (&json!("Senior Backend Engineer"), &json!(["Kubernetes"])));
    let critique = yard.run(&["resume", "critique", "--job", found[0]["id"].as_str().unwrap()]).ok().stdout;
    assert!(
        ["Responsible for", "From 2021-01 to 2022-03", "Kubernetes"].iter().all(|it| critique.contains(it)),
        "{critique}"
    );
    yard.call("resume::feedback", json!({"jobId": found[0]["id"], "verdict": "dismissed"})).ok();
    assert_eq!(yard.shell("resume match --json").json()[0]["title"], "Backend Developer");
    if let Some(real) = shared("careers/jobs-2026.jsonl") {
        assert_eq!(yard.run(&["resume", "import", real.to_str().unwrap()]).json()["added"], 98);
    }
}

#[test]
fn the_index_follows_the_database() {
    for yard in [TestYard::new(), TestYard::new().on_postgres()].map(with_jobs) {
        let server = yard.serve();
        let client = server.with_key(&yard.shell("key create").line());
        let trends = || client.call("resume::trends", json!({})).result();
        assert_eq!(trends()["jobs"], 5);
        yard.write("many.jsonl", many_jobs(200));
        assert_eq!(yard.shell("resume import many.jsonl").json(), json!({"added": 200, "updated": 0, "total": 205}));
        assert_eq!(yard.shell("resume import many.jsonl").json(), json!({"added": 0, "updated": 200, "total": 205}));
        let all = trends();
        assert_eq!(all["jobs"], 205);
        yard.shell("resume forget-jobs --before 2026-05").ok();
        assert_eq!(trends()["jobs"], 5);
        yard.shell("resume forget-jobs --all").ok();
        yard.shell("resume import many.jsonl").ok();
        let skills = trends()["skills"].take();
        let trend =
            |name: &str| skills.as_array().unwrap().iter().find(|it| it["skill"] == name).unwrap()["trend"].clone();
        assert_eq!([trend("Kubernetes"), trend("Python")], ["rising", "steady"]);
        assert_eq!(server.user(&yard, "other").call("resume::trends", json!({})).result()["jobs"], 0);
        fs::remove_dir_all(yard.path("home/resume")).unwrap();
        assert_eq!(yard.shell("resume trends --json").json()["jobs"], 200);
    }
}

#[test]
fn a_sheet_is_read_as_it_was_saved_or_refused_whole() {
    let yard = TestYard::new();
    let import = |text: &str| yard.run(&["resume", "import", &yard.write("jobs.csv", text)]);
    import("title,date\nCook,2026-01-05\nChef,01/02/2026\n").fails_with("line 3: `01/02/2026` may be");
    import("title,company\nCook,Pots, Pans\n").fails_with("more cells than the header");
    import("name,company\nCook,Pots\n").fails_with("no header row");
    import("{\"title\": \"Cook\"}\n{\"title\": \n").fails_with("line 2");
    assert_eq!(
        import("\u{feff}Open jobs\r\n\r\nTITLE;Posted\r\nCook;01/02/2026\r\n;\r\nChef;25/02/2026\r\n").json()["total"],
        2
    );
    assert_eq!(yard.shell("resume match --json --query cooks").json()[0]["date"], "2026-02-01");
    yard.call("resume::import", json!({"path": yard.path("jobs.csv")})).fails_with("outside the folders");
}

#[test]
fn the_coach_and_other_tools_only_propose() {
    let mock = ModelMock::start();
    let yard = with_jobs(TestYard::new().with_models(&mock));
    let stored = || yard.shell("resume render -f json").json();
    let patch = json!({"skills": [{"name": "Services", "keywords": ["Kubernetes"]}]});
    let unclear = json!({"patch": {"work": [{"position": "Backend Engineer", "summary": "x"}]}});
    mock.script([
        calls("filterJobs", json!({"remote": true})),
        calls("updateResume", unclear),
        calls("updateResume", json!({"patch": patch, "stored": "another"})),
        says("It is waiting."),
    ]);
    let answer = yard.call("resume::coach", json!({"message": "I know Kubernetes"})).json();
    let heard = mock.last_request()["messages"].to_string();
    assert!(heard.contains("Northwind") && !heard.contains("Quarry") && heard.contains("ambiguous"), "{heard}");
    assert!(!stored().to_string().contains("Kubernetes"));

    let propose = |label: &str| {
        yard.call("resume::edit", json!({"patch": {"basics": {"label": label}}})).json()["approval"].take()
    };
    let approve = |id: &Value| yard.run(&["approve", id.as_str().unwrap()]);
    let (one, other) = (propose("One"), propose("Other"));
    approve(&one).ok();
    approve(&other).fails_with("no longer do what it shows");
    approve(&answer["approvals"][0]).ok();
    assert_eq!(
        (&stored()["basics"]["label"], &stored()["skills"][0]["keywords"][4]),
        (&json!("One"), &json!("Kubernetes"))
    );
    let roll_back = |id: &Value| yard.run(&["approve", id.as_str().unwrap(), "--roll-back"]);
    roll_back(&one).fails_with("has changed since");
    roll_back(&answer["approvals"][0]).ok();
    assert!(!stored().to_string().contains("Kubernetes"));

    mock.script([says("Yes.")]);
    assert_eq!(yard.run(&["resume", "coach", "Do you remember?"]).line(), "Yes.");
    assert!(mock.last_request()["messages"].to_string().contains("I know Kubernetes"));
    mock.script([json!({"text": r#"{"parts": [{"text": "I have 15 years of it."}]}"#, "repeats": true})]);
    let job = yard.shell("resume match --json").json()[0]["id"].take();
    yard.run(&["resume", "write", "letter", "--job", job.as_str().unwrap()]).fails_with("15year was not given");
}
