//! The resume app: themes beside `resumed`, matching among many jobs, and its quality on public data.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::load::Server;
use crate::rig::{Rig, Yard, fixtures, median, print_table, timed};
use crate::server::serve;

const ROUNDS: usize = 11;
const LOAD_TIME: Duration = Duration::from_secs(5);
const RANKS_SCORED: usize = 100;
const LEVELS: [&str; 5] = ["Junior ", "", "Senior ", "Staff ", "Lead "];
const ROLES: &str = "Backend Engineer,Frontend Developer,Data Engineer,Data Analyst,Platform Engineer,Product Manager,\
    Mobile Developer,Security Engineer,Designer,Accountant,Machine Learning Engineer";
const SKILLS: &str = "Python JavaScript TypeScript Java Rust Kotlin SQL PostgreSQL MySQL Redis Kafka Docker Kubernetes AWS \
    Azure Terraform Linux Git React Angular Django GraphQL Figma Tableau PyTorch pandas Airflow Jira Salesforce Android iOS";
/// Embedding is what takes time, so postings share so many titles and descriptions. Each is indexed and scanned.
const DISTINCT_TEXTS: usize = 5000;

fn variable(name: &str) -> String {
    std::env::var(name).expect("run this with scripts/bench")
}

pub fn beside_resumed(rig: &Rig) {
    let (yard, file, mut rows) =
        (Yard::new(&rig.node, rig.yard.cache.clone()), fixtures().join("resume/resume.json"), Vec::new());
    let (themes, output) = (variable("TOOLYARD_RESUME_THEMES"), yard.home.path().join("resume.html"));
    for (theme, version) in themes.split(' ').filter_map(|it| it.split_once('@')) {
        let package = format!("jsonresume-theme-{theme}");
        timed(yard.command().args(["add", &format!("{package}@{version}")]));
        let (mut theirs, mut samples) = (rig.peer(&rig.node), [const { Vec::new() }; 2]);
        theirs.arg(variable("TOOLYARD_RESUMED")).arg("render").arg(&file).args(["-t", &package, "-o"]).arg(&output);
        for _ in 0..ROUNDS {
            samples[0].push(timed(&mut theirs).0);
            samples[1]
                .push(timed(yard.command().args(["resume", "render", "-t", theme, "-o"]).args([&output, &file])).0);
        }
        let [peer, ours] = samples.map(|samples| median(&samples));
        rows.push((theme, vec![peer, ours, peer / ours]));
    }
    print_table("A themed render, as a whole process", &["resumed, ms", "Toolyard, ms", "Ratio"], &rows);
    for format in ["html", "pdf"] {
        let once = || {
            timed(
                yard.command().args(["resume", "render", "-t", "toolyard", "-f", format, "-o"]).args([&output, &file]),
            )
            .0
        };
        println!("The built-in theme as {format}: {:.1} ms", median(&[(); ROUNDS].map(|()| once())));
    }
}

/// A title and skills that follow from a number.
fn profile(number: usize) -> (String, Vec<&'static str>) {
    let (roles, skills): (Vec<_>, Vec<_>) = (ROLES.split(',').collect(), SKILLS.split(' ').collect());
    let picked =
        (1..=8).map(|step| skills[(number * step + number / skills.len() * step * step + number / 961) % skills.len()]);
    (format!("{}{}", LEVELS[number % LEVELS.len()], roles[number % roles.len()]), picked.collect())
}

fn import(yard: &Yard, jobs: impl Iterator<Item = Value>) -> f64 {
    let file = yard.home.path().join("jobs.jsonl");
    fs::write(&file, jobs.map(|job| format!("{job}\n")).collect::<String>()).unwrap();
    timed(yard.command().args(["resume", "import"]).arg(file)).0
}

fn call(server: &Server, key: &str, tool: &str, params: Value) -> Vec<u8> {
    server.request("POST /api/registry/execute", key, &json!({"toolId": tool, "params": params}).to_string())
}

async fn result_of(server: &Server, request: &[u8]) -> Value {
    let answer = server.exchange(request).await;
    serde_json::from_str::<Value>(&answer[answer.find('{').unwrap()..]).unwrap()["result"].take()
}

pub async fn matching(rig: &Rig) {
    let count = std::env::var("TOOLYARD_BENCH_JOBS").map_or(100_000, |count| count.parse().unwrap());
    let yard = Yard::new(&rig.node, rig.yard.cache.clone());
    let job = |at: usize| {
        let (title, skills) = profile(at % DISTINCT_TEXTS);
        let description = format!("Team {} needs a {title} to build and run its services.", at % DISTINCT_TEXTS);
        json!({"id": at, "title": title, "company": format!("Company {}", at % 9973), "skills": skills, "description": description, "remote": at % 3 == 1, "salary": 50_000 + at % 90 * 1000})
    };
    let seconds = import(&yard, (0..count).map(job)) / 1000.0;
    let file = fixtures().join("resume/resume.json");
    let command = median(&[(); 5].map(|()| timed(yard.command().args(["resume", "match"]).arg(&file)).0));
    let (server, key) = serve(&yard);
    let request = |at: usize| {
        let (mut resume, (title, skills)) =
            (serde_json::from_slice::<Value>(&fs::read(&file).unwrap()).unwrap(), profile(at * 131));
        (resume["basics"]["label"], resume["skills"][0]["keywords"]) = (title.into(), skills.into());
        call(&server, &key, "resume::match", json!({"resume": resume}))
    };
    let requests: Arc<[_]> = (0..200).map(request).collect();
    let first = result_of(&server, &requests[0]).await;
    assert!(first["matches"][9].is_object() && first["note"].is_null(), "{first}");
    let mut latencies = server.load(&requests, 1, LOAD_TIME).await;
    latencies.sort_by(f64::total_cmp);
    let cells = vec![seconds, median(&latencies), latencies[latencies.len() * 99 / 100], command];
    let columns = ["Import, s", "Over HTTP, median ms", "p99, ms", "Whole command, ms"];
    print_table("Matching a resume", &columns, &[(&format!("{count} jobs"), cells)]);
}

/// `TOOLYARD_BENCH_CAREERS` is a folder with MELO's `melo-usa-en` and SkillSpan's `skillspan-tech-dev.jsonl`.
pub async fn quality(rig: &Rig) {
    let Some(folder) = std::env::var_os("TOOLYARD_BENCH_CAREERS").map(PathBuf::from) else {
        return println!("\nA part is left out, as TOOLYARD_BENCH_CAREERS names no folder");
    };
    let read = |file: &str| fs::read_to_string(folder.join(file)).unwrap();
    let [corpus, queries, judged] =
        ["corpus_elements", "queries", "annotations"].map(|it| read(&format!("melo-usa-en/{it}.tsv")));
    let yard = Yard::new(&rig.node, rig.yard.cache.clone());
    import(
        &yard,
        corpus.lines().filter_map(|line| line.split_once('\t')).map(|(id, title)| json!({"id": id, "title": title})),
    );
    let relevant: HashSet<(&str, &str)> =
        judged.lines().map(|line| line.split('\t').collect::<Vec<_>>()).map(|row| (row[0], row[2])).collect();
    let ((server, key), mut sum) = (serve(&yard), 0.0);
    for (id, title) in queries.lines().filter_map(|line| line.split_once('\t')) {
        let found =
            result_of(&server, &call(&server, &key, "resume::match", json!({"query": title, "limit": RANKS_SCORED})))
                .await;
        let rank = found["matches"]
            .as_array()
            .unwrap()
            .iter()
            .position(|it| relevant.contains(&(id, it["reference"].as_str().unwrap())));
        sum += rank.map_or(0.0, |rank| 1.0 / (rank + 1) as f64);
    }
    println!("\nMELO, job titles: MRR {:.3}", sum / queries.lines().count() as f64);
    let sentences: Vec<Value> =
        read("skillspan-tech-dev.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let texts: Vec<String> = sentences.iter().map(|it| strings(&it["tokens"]).join(" ")).collect();
    let found = result_of(&server, &call(&server, &key, "resume::extractSkills", json!({"texts": texts}))).await;
    score_spans(&sentences, found["mentions"].as_array().unwrap());
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().filter_map(Value::as_str).collect()
}

/// A span is its sentence, and its first and last token.
fn score_spans(sentences: &[Value], mentions: &[Value]) {
    let mut ours = Vec::new();
    for (at, (sentence, mentions)) in sentences.iter().zip(mentions).enumerate() {
        let text = strings(&sentence["tokens"]).join(" ");
        let token = |byte: &Value| text[..byte.as_u64().unwrap() as usize].matches(' ').count();
        ours.extend(mentions.as_array().unwrap().iter().map(|it| (at, token(&it["startByte"]), token(&it["endByte"]))));
    }
    ours.dedup();
    for layers in [&["tags_knowledge"][..], &["tags_skill"], &["tags_knowledge", "tags_skill"]] {
        let mut marked = Vec::new();
        for (at, tags) in
            sentences.iter().enumerate().flat_map(|(at, it)| layers.iter().map(move |layer| (at, strings(&it[*layer]))))
        {
            let last = |first: usize| first + tags[first + 1..].iter().take_while(|tag| **tag == "I").count();
            marked.extend((0..tags.len()).filter(|first| tags[*first] == "B").map(|first| (at, first, last(first))));
        }
        type Span = (usize, usize, usize);
        let exact: fn(&Span, &Span) -> bool = |left, right| left == right;
        for (kind, agree) in [
            ("exact", exact),
            ("overlapping", |left, right| left.0 == right.0 && left.1 <= right.2 && right.1 <= left.2),
        ] {
            let share = |of: &[Span], among: &[Span]| {
                of.iter().filter(|it| among.iter().any(|other| agree(it, other))).count() as f64 / of.len() as f64
            };
            let (precision, recall) = (share(&ours, &marked), share(&marked, &ours));
            let f1 = 2.0 * precision * recall / (precision + recall);
            println!(
                "SkillSpan, {}, {kind}: precision {precision:.2}, recall {recall:.2}, F1 {f1:.2}",
                layers.join(" and ")
            );
        }
    }
}
