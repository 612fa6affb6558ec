//! Search, with the real model.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::file_server::FileServer;
use crate::server::column;
use crate::yard::{TestYard, eventually, provided, repository};

const TOOLS: [(&str, &str); 12] = [
    ("getForecast", "Gives the weather forecast for a city."),
    ("weatherAlerts", "Lists severe weather alerts for a region."),
    ("weatherHistory", "Gives past weather for a city and date."),
    ("weatherRadar", "Shows the weather radar around a city."),
    ("weatherHourly", "Gives the hourly weather forecast for a city."),
    ("sendEmail", "Sends an email to a recipient."),
    ("convertCurrency", "Converts an amount between two currencies."),
    ("resizeImage", "Scales a picture to a new width and height."),
    ("translate", "把中文文本翻译成英文"),
    ("seiri", "カレンダーの予定を整理します"),
    ("it", "Does the usual."),
    ("calculateMortgage", "Works out monthly payments on a home loan."),
];

fn with_model(yard: TestYard) -> TestYard {
    yard.with(&format!("search.model = {:?}", provided("TOOLYARD_TEST_MODEL")))
}

fn write_kit(yard: &TestYard) -> String {
    let tools = TOOLS.map(|(name, description)| (name, format!("description: '{description}', execute: () => 1")));
    yard.package(json!({"name": "kit"}), &tools.each_ref().map(|(name, rest)| (*name, rest.as_str())))
}

fn found(yard: &TestYard, query: &str) -> Vec<String> {
    column(&yard.run(&["search", query, "--json"]).json(), "name").into_iter().map(String::from).collect()
}

#[test]
fn a_tool_is_found_by_meaning_name_typo_prefix_and_script() {
    let yard = with_model(TestYard::new());
    yard.run(&["add", &write_kit(&yard)]).ok();
    for (query, first) in [
        ("how many yen do I get for 20 dollars", "convertCurrency"),
        ("make my photo smaller", "resizeImage"),
        ("IT", "it"),
        ("kit::weatherRadar", "weatherRadar"),
        ("mortgaeg", "calculateMortgage"),
        ("curency convertr", "convertCurrency"),
        ("mortg", "calculateMortgage"),
        ("翻译", "translate"),
        ("予定を整理したい", "seiri"),
    ] {
        assert_eq!(found(&yard, query).first().map(String::as_str), Some(first), "{query}");
    }
    let several = found(
        &yard,
        "check the weather forecast for the city of Oslo, then mail it to my sister and shrink this picture",
    );
    assert!(
        ["sendEmail", "resizeImage"].iter().all(|name| several[..4].contains(&(*name).to_owned()))
            && several[..4].iter().any(|name| name.contains("eather") || name == "getForecast"),
        "{several:?}"
    );
    assert_eq!(found(&yard, "flurb gnarp wibble qzjx mortgage"), ["calculateMortgage"]);
    for nonsense in [
        "xkcdqwrtp",
        "asdf qwerty zxcv",
        "blorf zangle wibbit",
        "%%% ###",
        "flibbertigibbet snorkelwacker",
        "今天我很高兴",
        "😀",
    ] {
        let output = yard.run(&["search", nonsense, "--json"]);
        assert!(output.stderr.contains("toolyard sync") && output.json() == json!([]), "{nonsense}");
    }
}

#[test]
fn filters_come_before_the_cut_and_quality_and_health_order_equals() {
    let yard = with_model(TestYard::new());
    for (name, field, execute) in [
        ("one", json!({"category": "ops"}), "execute: () => process.abort()"),
        ("two", json!({"category": "data"}), "execute: () => 1"),
        ("six", json!({"category": "ops", "frameworks": []}), "execute: () => 1"),
    ] {
        yard.run(&[
            "add",
            &yard.package(
                json!({"name": name, "tpmjs": field}),
                &[("feedLlama", &format!("description: 'Feeds a llama.', {execute}"))],
            ),
        ])
        .ok();
    }
    let server = yard.serve();
    let agent = server.with_key(&yard.shell("key create").line());
    let ids = |query: &str| {
        column(&agent.get(&format!("/api/tools/search?q=feed+llama&{query}")).ok()["results"]["tools"], "toolId")
            .join(" ")
    };
    let all = ids("limit=100");
    assert!(all.starts_with("six::feedLlama two::feedLlama") && all.ends_with("one::feedLlama"), "{all}");
    assert_eq!([ids("limit=1&category=data"), ids("limit=1&health=broken")], ["two::feedLlama", "one::feedLlama"]);
}

#[test]
fn keywords_answer_until_the_model_has_been_downloaded_once() {
    let hub = FileServer::start(None);
    let yard = TestYard::new().with_own_cache().with("search = {}").env("HF_ENDPOINT", &hub.url);
    assert!(yard.run(&["add", &write_kit(&yard)]).ok().stderr.contains("keywords alone for now"));
    let by_keywords = yard.shell("search email --json");
    assert!(
        by_keywords.stderr.contains("the model is not downloaded yet") && by_keywords.json()[0]["name"] == "sendEmail"
    );

    let serve = |file: &str, contents: Vec<u8>| {
        hub.put(&format!("/Xenova/all-MiniLM-L6-v2/resolve/751bff37182d3f1213fa05d7196b954e230abad9/{file}"), contents)
    };
    let real = |file: &str| serve(file, std::fs::read(format!("{}/{file}", provided("TOOLYARD_TEST_MODEL"))).unwrap());
    real("tokenizer.json");
    serve("onnx/model_quantized.onnx", "swapped".into());
    yard.shell("index").fails_with("does not match its published SHA-256");
    real("onnx/model_quantized.onnx");
    let server = yard.serve();
    let agent = server.with_key(&yard.shell("key create").line());
    eventually("the server has embedded everything", || agent.get("/api/tools/search?q=photo").ok()["note"].is_null());
    drop(server);

    // The vectors outlast the index.
    let requests = hub.requests().len();
    std::fs::remove_dir_all(yard.path("home/index")).unwrap();
    let rebuilt = yard.run(&["search", "make my photo smaller", "--json"]);
    assert_eq!(
        (rebuilt.stderr.clone(), rebuilt.json()[0]["name"].take(), hub.requests().len()),
        (String::new(), json!("resizeImage"), requests)
    );
}

/// OpenAI's embeddings route. It needs its key and a model, refuses an empty text, and answers out of order.
fn embedding_api() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let head: Vec<String> =
                reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap();
            let body: Value = serde_json::from_reader(reader.take(length)).unwrap();
            let texts: Vec<&str> =
                body["input"].as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect();
            let is_valid = head[0].starts_with("POST /v1/embeddings ")
                && body["model"] == "small"
                && texts.len() <= 2048
                && !texts.contains(&"");
            let is_about_mail = |text: &str| ["mail", "Brieftaube"].iter().any(|word| text.contains(word));
            let item = |(index, text): (usize, &&str)| json!({"index": index, "embedding": if is_about_mail(text) { [1.0, 0.0] } else { [0.0, 1.0] }});
            let (status, answer) = match head.contains(&"authorization: Bearer the-key".to_owned()) {
                false => (401, json!({"error": {"message": "Incorrect API key"}})),
                true if !is_valid => (400, json!({"error": {"message": "Invalid request"}})),
                true => (200, json!({"data": texts.iter().enumerate().rev().map(item).collect::<Value>()})),
            };
            write!(&stream, "HTTP/1.1 {status} \r\nConnection: close\r\n\r\n{answer}").unwrap();
        }
    });
    url
}

#[test]
fn a_providers_embeddings_can_stand_in_and_their_failure_leaves_keywords() {
    let yard = TestYard::new()
        .with_own_cache()
        .with(&format!("search = {{ model = 'small', api_url = '{}' }}", embedding_api()));
    yard.run(&["add", &write_kit(&yard)]).ok();
    let refused = yard.shell("search email --json");
    assert!(refused.stderr.contains("401") && refused.json()[0]["name"] == "sendEmail");
    let yard = yard.env("TOOLYARD_EMBEDDINGS_KEY", "the-key");
    yard.shell("index").ok();
    assert_eq!(found(&yard, "Brieftaube")[0], "sendEmail");
}

#[test]
fn a_labelled_set_is_scored() {
    let yard = TestYard::new();
    yard.write("set/tools.jsonl", "\u{feff}{\"name\":\"a\",\"description\":\"red apple\"}\r\n\r\n{\"name\":\"b\",\"description\":\"red brick\"}\r\n");
    yard.write("set/queries.jsonl", r#"{"query":"red apple","relevant":["b"]} {"query":"brick","relevant":["a","b"]}"#);
    let scores = yard.shell("score-search set --json").json();
    let second = 1.0 / 3f64.log2();
    assert_eq!([&scores["recallAt1"], &scores["recallAt5"]], [0.25, 0.75]);
    assert!((scores["ndcgAt10"].as_f64().unwrap() - (second + 1.0 / (1.0 + second)) / 2.0).abs() < 1e-9, "{scores}");
    yard.write("set/queries.jsonl", r#"{"query":"red","relevant":["c"]}"#);
    yard.shell("score-search set").fails_with("all from tools.jsonl");
}

#[test]
fn the_public_sets_score_above_their_floors() {
    for (set, floor) in [("toole", 0.70), ("bfcl-live", 0.83)] {
        let folder = repository().join("../shared/data/search").join(set);
        if !folder.is_dir() {
            return eprintln!("skipped: {} is absent", folder.display());
        }
        let scores = with_model(TestYard::new()).run(&["score-search", folder.to_str().unwrap(), "--json"]).json();
        assert!(scores["ndcgAt10"].as_f64().unwrap() >= floor, "{set}: {scores}");
    }
}

#[test]
fn what_is_private_changes_nobody_elses_results_even_while_the_index_is_busy() {
    let yard = TestYard::new();
    for (name, word) in [("open", "zeppelin"), ("closed", "zeppelix")] {
        let tool = format!("description: 'Flies a {word}.', execute: () => 1");
        yard.run(&["add", &yard.package(json!({"name": name}), &[("fly", &tool)])]).ok();
    }
    yard.shell("share open").ok();
    let server = yard.serve();
    let bob = server.user(&yard, "bob");
    let ids = |word: &str| {
        column(&bob.get(&format!("/api/tools/search?q={word}&tag=")).ok()["results"]["tools"], "toolId").join(" ")
    };
    eventually("the index is open", || ids("zeppelin") == "open::fly");
    assert_eq!([ids("zeppelix"), ids("zeppeliz")], ["open::fly"; 2]);

    let indexing = std::fs::File::open(yard.path("home/index.lock")).unwrap();
    indexing.lock().unwrap();
    yard.shell("share --stop open").ok();
    assert_eq!(ids("zeppelin"), "");
}
