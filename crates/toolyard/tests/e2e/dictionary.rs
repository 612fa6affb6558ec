//! `toolyard dictionary`, on an invented language.

use std::fs;

use serde_json::{Value, json};

use crate::model_mock::{ModelMock, says};
use crate::server::{Answer, column};
use crate::yard::{TestYard, fixture};

const WAV: &[u8] =
    b"RIFF\x28\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0\x40\x1f\0\0\x40\x1f\0\0\x01\0\x08\0data\x04\0\0\0\x80\x90\x80\x70";

impl TestYard {
    pub fn with_testish(self) -> Self {
        self.run(&["dictionary", "import", &fixture("words/testish.yaml"), "--lang", "tst"]).ok();
        self.shell("app enable dictionary").ok();
        self
    }

    fn import_words(&self, file: &str, text: impl AsRef<[u8]>, flags: &str) -> Value {
        self.write(file, text);
        self.shell(&format!("dictionary import {file} --json {flags}")).json()
    }

    fn exported(&self, code: &str) -> Value {
        self.shell(&format!("dictionary export --lang {code} --format json --restricted")).json()
    }

    fn words_found(&self, text: &str) -> String {
        column(&self.run(&["dictionary", "search", "--json", "--", text]).json(), "word").join(" ")
    }
}

fn counts(imported: Value) -> [u64; 5] {
    ["added", "updated", "unchanged", "removed", "leftOut"].map(|name| imported[name].as_u64().unwrap())
}

fn testish() -> String {
    fs::read_to_string(fixture("words/testish.yaml")).unwrap()
}

#[test]
fn import_then_export_loses_nothing_in_any_format() {
    let yard = TestYard::new().with_testish();
    let whole = yard.exported("tst");
    assert_eq!(whole["meta"]["attribution"], "The Testish Language Circle");
    assert_eq!(whole["meta"]["coordinates"], json!({"lat": -16.5, "lon": 145.25}));
    assert_eq!(whole["words"][2]["synonyms"], "zolu, ngapa");
    assert_eq!(whole["words"][3].get("definitions"), Some(&Value::Null));
    assert_eq!(whole["words"][5]["translations"], json!(["no", "off"]));
    let odd =
        ["null", "~", "True", "1e3", "0x1f", "007", ".nan", " a ", "a: b", "#", "'-a", "=1", "a\r\nb\n", "\u{202e}\0"];
    let words = odd.map(
        |text| json!({"word": format!("{text}a"), "gloss": text, "translations": [text], "english": 1, text: text}),
    );
    let awkward = json!({"meta": {"license": "=no"}, "words": words});
    yard.import_words("odd.json", awkward.to_string(), "--lang odd");
    for (code, expected) in [("tst", &whole), ("odd", &awkward)] {
        for format in ["yaml", "json", "csv"] {
            let text = yard.shell(&format!("dictionary export --lang {code} --format {format}")).ok().stdout;
            assert!(format != "csv" || !(text.contains(",=") || text.contains("\n-ku")), "a formula is in {text}");
            yard.import_words(&format!("out.{format}"), text, &format!("--lang {code}{format}"));
            assert_eq!(&yard.exported(&format!("{code}{format}")), expected, "{format}");
        }
    }
}

#[test]
fn every_shape_of_file_gives_the_same_entries() {
    let yard = TestYard::new();
    let expected = json!([{"word": "zolu", "translations": ["boat", "canoe"], "definitions": ["one’s own, small"]}]);
    let utf16 = "\u{feff}Word\tEnglish\tDefinition\r\nzolu\tboat; canoe\tone’s own, small\r\n";
    let files: [(&str, Vec<u8>); 7] = [
        ("alias.json", r#"[{"word": "zolu", "English": "boat; canoe", "meaning": "one’s own, small"}]"#.into()),
        ("bare.yaml", "- word: zolu\n  translations: [boat, canoe]\n  definitions: ['one\u{92}s own, small']".into()),
        ("bare.json", format!("\u{feff}{expected}").into()),
        ("third.json", r#"[{"Testish": "zolu", "English": "boat; canoe", "description": "one’s own, small"}]"#.into()),
        (
            "titled.csv",
            "Our words;;\r\n;;\r\nTestish; ENGLISH ;Meaning\r\n\r\n zolu ;\"boat; canoe\";one’s own, small\r\n;;\r\n"
                .into(),
        ),
        ("two.csv", "headword,translation,translation,definition\nzolu,boat,canoe,\"one’s own, small\"".into()),
        ("unicode.txt", utf16.encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ];
    for (place, (name, bytes)) in files.into_iter().enumerate() {
        yard.import_words(name, bytes, &format!("--lang l{place}"));
        assert_eq!(yard.exported(&format!("l{place}"))["words"], expected, "{name}");
    }
    assert_eq!(yard.exported("l3")["meta"]["name"], "Testish");
    yard.import_words("closed.json", r#"[{"word": "wila", "Access": "elders only"}]"#, "--lang closed");
    assert_eq!(yard.shell("dictionary export --lang closed --format json").json()["words"], json!([]));
    let refused: [(&str, &[u8], &str); 7] = [
        ("f.csv", b"word,english\nzolu,\"boat\nmirri,dog", "not closed, on line 2"),
        ("g.yaml", b"words: [{word: a}]\nphrases: [{word: b}]", "`words` and `phrases`"),
        ("a.csv", b"word,english\nzolu,boat\n,water", "has no `word` at line 3"),
        ("b.csv", b"word,english\nzolu,boat, small", "column 3 of line 2"),
        ("c.csv", b"word,english\nn\xe1bi,moon", "save it as UTF-8"),
        ("d.csv", b"Testish,Otherish,English\na,b,c", "any of `Testish`, `Otherish`"),
        ("e.yaml", b"words: [{word: a}", "is not YAML"),
    ];
    for (name, bytes, message) in refused {
        yard.write(name, bytes);
        yard.shell(&format!("dictionary import {name} --lang bad")).fails_with(message);
    }
    yard.shell("dictionary export --lang bad").fails_with("there is no dictionary `bad`");
}

#[test]
fn importing_again_updates_and_keeps_what_curators_did() {
    let yard = TestYard::new().with_testish();
    let import = |text: &str, flags: &str| counts(yard.import_words("t.yaml", text, &format!("--lang TST {flags}")));
    assert_eq!(import(&testish(), ""), [0, 0, 12, 0, 0]);
    yard.shell("dictionary restrict tst-12 --access curators").ok();
    let (key, server) = (yard.shell("key create --scope search,approve").line(), yard.serve());
    let curator = server.with_key(&key);
    curator.ask("POST /apps/dictionary/tst/edit", json!({"number": 1, "fields": {"phonemic": "/zɔlu/"}})).ok();
    curator.ask("POST /apps/dictionary/tst/edit", json!({"number": 1, "revision": 1})).fails(409, "has changed it");
    curator.ask("POST /apps/dictionary/tst/remove", json!({"number": 4})).ok();

    let newer = testish()
        .replace("a small boat", "a bark boat")
        .replace("secret waterhole", "spring")
        .replace("[to drift]", "[to wander]");
    assert_eq!(import(&(newer.clone() + "  - {word: wila}\n"), ""), [1, 3, 8, 0, 1]);
    let words = yard.exported("tst")["words"].take();
    assert_eq!([&words[0]["definitions"][0], &words[0]["phonemic"]], ["a bark boat", "/zɔlu/"]);
    assert_eq!([&words[10]["translations"][0], &words[10]["access"]], ["spring", "curators"]);
    assert_eq!(curator.get("/api/dictionaries/tst/words/wila").data()["id"], "tst-13");
    assert_eq!(yard.words_found("spring"), "");

    // A sheet of two columns leaves the other fields alone.
    assert_eq!(counts(yard.import_words("t.csv", "word,phonemic\nbandalikuma,/banda/", "--lang tst")), [0, 1, 0, 0, 0]);
    assert_eq!(yard.exported("tst")["words"][9]["type"], "noun");
    assert_eq!(column(&yard.shell("dictionary curate history --of 11 --json").json(), "author"), ["owner"; 2]);
    yard.shell("dictionary curate undo 1").fails_with("has changed since then");
    yard.shell("dictionary curate undo 6").ok();
    assert_eq!(yard.exported("tst")["words"], words);
    assert_eq!(import(&newer, "--prune"), [0, 0, 11, 1, 1]);
    curator.get("/api/dictionaries/tst/words/wila").fails(404, "no such entry");
    assert_eq!(import(&newer.replace("word: kudrima", "word: kudrrima"), "--prune"), [1, 0, 10, 0, 1]);
    assert_eq!(
        (yard.words_found("spring"), &yard.exported("tst")["words"][11]["word"]),
        ("".into(), &json!("kudrrima"))
    );
    yard.shell("dictionary delete --lang tst --yes").ok();
    assert_eq!(import(&testish(), ""), [12, 0, 0, 0, 0]);
    assert_eq!(curator.get("/api/dictionaries/tst/words/ngapa").data()["id"], "tst-4");
}

#[test]
fn no_import_lifts_a_restriction_or_writes_over_a_namesake() {
    let yard = TestYard::new();
    let import =
        |file: &str, text: &str, flags: &str| counts(yard.import_words(file, text, &format!("--lang tst {flags}")));
    let open = || yard.shell("dictionary export --lang tst --format json").ok().stdout;
    let first = "word,english,see_also\nmirrì,sacred stone,\nzolu,boat,mirrì; kuku\nmirri,sun,";
    import("a.csv", first, "");
    yard.shell("dictionary restrict tst-1 --access curators").ok();
    assert!(!open().contains("mirrì"));
    assert_eq!(import("out.json", &open(), "--prune"), [0, 0, 2, 0, 0]);
    assert_eq!(import("a.csv", "word,english\nmirrì,dog\nmirrì,sacred stones", ""), [1, 1, 0, 0, 0]);
    assert!(!open().contains("sacred"));
    assert_eq!(
        import("more.csv", "Testish,English\nzolu,star\nkuku,\"talk; word; sound; meaning\"", ""),
        [2, 0, 0, 0, 0]
    );
    assert_eq!(yard.words_found("boat"), "zolu");
}

#[test]
fn a_gloss_takes_whole_words_and_phrases() {
    let yard = TestYard::new();
    yard.import_words("a.csv", "word,english\nyina,to swim\nga:lu,moon\nga,mother\nburi,ill", "--lang tst");
    let gloss =
        |flags: &[&str]| yard.run(&[&["dictionary", "translate", "--json", "--lang", "tst"], flags].concat()).json();
    assert_eq!(gloss(&["I'll to swim"])["translation"], "[I'll] yina");
    assert_eq!(gloss(&["--to-english", "ga:lu"])["translation"], "moon");
}

#[test]
fn search_forgives_and_puts_exact_matches_first() {
    let yard = TestYard::new().with_testish();
    let cases = [
        ("nabi", "nabi nábi"),
        ("NA\u{301}BI", "nábi nabi"),
        ("ngurra", "ŋurra"),
        ("ngoora", "ŋurra"),
        ("ngaba", "ngapa"),
        ("mwia", "miwa"),
        ("bndalikum", "bandalikuma"),
        ("-ku", "-ku kudrima"),
        ("boat", "zolu kudrima"),
        ("swim", "miwa"),
        ("turtles", "nyilu"),
        ("rianbow", "bandalikuma"),
        ("no", "nuwa"),
        ("helicopter", ""),
    ];
    for (text, expected) in cases {
        assert_eq!(yard.words_found(text), expected, "{text}");
    }
}

#[test]
fn both_generations_of_routes_answer() {
    let yard = TestYard::new().with("server.public_listing = true").with_testish();
    let server = yard.serve();
    let anyone = server.nobody();
    assert_eq!(anyone.get("/api/dictionaries").data(), json!([]));
    let closed = anyone.get("/api/dictionaries/tst/words").fails(404, "no dictionary").json;
    assert!(closed["success"] == false && closed["error"].is_string());
    yard.shell("dictionary set --access public").ok();

    assert_eq!(anyone.get("/api/dictionaries").data()[0]["meta"]["license"], "CC0-1.0");
    let page = anyone.get("/api/dictionaries/tst?page=2&limit=5").ok();
    assert_eq!(column(&page["data"], "word"), ["nábi", "nuwa", "ngapa", "ŋurra", "nyilu"]);
    assert_eq!(
        page["pagination"],
        json!({"total": 12, "page": 2, "limit": 5, "totalPages": 3, "hasNext": true, "hasPrev": true})
    );
    let under_n = anyone.get("/api/dictionaries/tst/words?letter=N&sortOrder=desc").data();
    assert_eq!(column(&under_n, "word"), ["nuwa", "nábi", "nabi"]);
    let word = anyone.get("/apps/dictionary/api/dictionaries/tst/words/%C5%8Burra").ok();
    assert_eq!([&word["data"]["id"], &word["meta"]["name"]], ["tst-9", "Testish"]);
    let word = anyone.get("/api/dictionaries/tst/words/miwa").ok();
    assert_eq!(column(&word["relatedWords"], "id"), ["tst-1", "tst-2", "tst-4"]);
    anyone.get("/api/dictionaries/tst?page=two").fails(400, "whole number");

    let found = anyone.get("/api/v2/public/search?q=boat&type=translation&dictionary_code=tst&limit=500").ok();
    assert_eq!(column(&found["results"], "id"), ["tst-1"]);
    assert_eq!(
        found["pagination"],
        json!({"total": 1, "page": 1, "limit": 100, "total_pages": 1, "has_next": false, "has_previous": false})
    );
    let nouns = anyone.get("/api/v2/public/dictionaries/tst/words?word_class=Noun&verified_only=true").ok();
    assert_eq!(column(&nouns["words"], "word"), ["bandalikuma", "kudrima", "nábi", "ŋurra", "nyilu", "zolu"]);
    assert_eq!(anyone.get("/api/v2/public/dictionaries").ok()["dictionaries"][0]["word_count"], 12);
    assert_eq!(anyone.get("/api/v2/public/words/tst-5").ok()["translations"], json!(["sea turtle"]));
    for path in
        anyone.get("/api/v2/public/spec").ok()["paths"].as_object().unwrap().keys().filter(|it| it.contains("public"))
    {
        anyone.get(&(path.replace("words/{id}", "words/tst-1").replace("{id}", "tst") + "?q=a")).ok();
    }

    let done = anyone.ask("POST /api/translate/tst", json!({"text": "Big sea turtles swim, Helicopter!"})).ok();
    assert_eq!(
        [&done["translation"], &done["backTranslation"]],
        ["nabi nyilu miwa [Helicopter]", "big sea turtle to swim [Helicopter]"]
    );
    let streamed =
        anyone.ask("POST /api/translate/tst", json!({"text": "nábi wila", "direction": "to_english", "stream": true}));
    assert_eq!(streamed.bytes, b"moon [wila]");
    anyone.ask("POST /api/translate/tst", json!({"text": "a".repeat(401)})).fails(400, "400 characters");
}

#[test]
fn a_team_curates_its_language_on_postgres() {
    let yard = TestYard::new().on_postgres().with_testish();
    let (server, other_node) = (yard.serve(), yard.serve());
    let [curator, member, stranger] = ["curator", "member", "stranger"].map(|name| server.user(&yard, name));
    for line in [
        "team create circle",
        "team add circle curator --admin",
        "team add circle member",
        "dictionary curate curators circle",
    ] {
        yard.shell(line).ok();
    }
    let entry = || other_node.with_key(&member.key).get("/api/v2/public/words/tst-1").ok();
    let improve = |body: Value| member.ask("POST /api/v2/words/tst-1/improvements", body);
    let answer = |id: &Value, verb: &str| {
        curator.ask(&format!("POST /api/approvals/{}/{verb}", id.as_str().unwrap()), json!({}))
    };
    stranger.get("/api/v2/public/words/tst-1").fails(404, "no dictionary");
    member.ask("POST /apps/dictionary/tst/settings", json!({"access": "public"})).fails(403, "only a curator");
    improve(json!({"improvement_type": "grammar", "field_name": "access", "suggested_value": "public"}))
        .fails(400, "no field");

    let [raft, first, second] = [
        json!({"improvement_type": "translation", "suggested_value": "raft", "current_value": "canoe"}),
        json!({"improvement_type": "pronunciation", "suggested_value": "/zo:lu/"}),
        json!({"improvement_type": "pronunciation", "suggested_value": "/solu/"}),
    ]
    .map(|body| improve(body).ok()["id"].take());
    assert_eq!(column(&curator.get("/api/approvals").data(), "requestedBy"), ["member"; 3]);
    member.ask(&format!("POST /api/approvals/{}/approve", raft.as_str().unwrap()), json!({})).fails(404, "no request");
    assert_eq!(entry()["translations"], json!(["boat", "canoe"]));
    answer(&raft, "approve").ok();
    answer(&first, "approve").ok();
    answer(&second, "approve").fails(409, "has changed since");
    assert_eq!(entry()["translations"], json!(["boat", "raft"]));
    answer(&raft, "roll-back").ok();
    assert_eq!([&entry()["translations"][1], &entry()["phonemic"]], ["canoe", "/zo:lu/"]);

    let more = improve(json!({"improvement_type": "cultural_context", "suggested_value": "It is named."})).ok();
    answer(&more["id"], "approve").ok();
    assert_eq!(entry()["cultural_context"], "One is built for each new household.\n\nIt is named.");

    let record = |query: &str, sound: &'static [u8]| -> Answer {
        member.request(&format!("POST /apps/dictionary/tst/recordings?entry=1&speaker=A{query}")).body(sound).into()
    };
    record("", WAV).fails(400, "`consent`");
    record("&consent=B", b"<html>").fails(400, "not a sound file");
    let asked = record("&consent=B", WAV).data()["id"].take();
    let waiting = curator.get(&format!("/api/approvals/{}", asked.as_str().unwrap())).data();
    let sound = format!("{}?entry=1", waiting["action"]["link"].as_str().unwrap());
    assert_eq!([member.get(&sound).status, curator.get(&sound).status], [404, 200]);
    answer(&asked, "approve").ok();
    let part: Answer = member.request(&format!("GET {sound}")).header("range", "bytes=0-3").into();
    assert_eq!((part.status, &*part.bytes), (206, &b"RIFF"[..]));
    yard.shell("dictionary export -o copy.csv").ok();
    yard.shell("dictionary import copy.csv --lang copy").ok();
    let owner = server.with_key(&yard.shell("key create").line());
    assert_eq!(owner.get(&sound.replace("/tst/", "/copy/")).bytes, WAV);
    curator.ask("POST /apps/dictionary/tst/erase", json!({"number": 1, "id": entry()["recordings"][0]["id"]})).ok();
    yard.shell("dictionary import copy.csv --lang tst").ok();
    assert_eq!(curator.get(&sound).status, 404);

    yard.shell("dictionary restrict tst-1 --access curators").ok();
    member.get("/api/v2/public/words/tst-1").fails(404, "no such entry");
    curator.get("/api/v2/public/words/tst-1").ok();
    curator.new_key(json!({"name": "agent"})).get("/api/v2/public/words/tst-1").fails(404, "no such entry");
}

#[test]
fn a_model_sees_only_what_it_may_and_makes_up_no_word() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_testish();
    let translate = || yard.shell("dictionary translate big boat flies moon --json");
    let chosen = |pairs: Value| {
        let words = pairs.as_array().unwrap().iter().map(|pair| json!({"slot": pair[0], "entry": pair[1]}));
        says(&json!({"words": words.collect::<Value>()}).to_string())
    };
    assert_eq!(translate().json()["translation"], "nabi zolu [flies] nábi");
    assert_eq!(mock.requests(), [Value::Null; 0]);
    assert_eq!(yard.call("dictionary::search", json!({"query": "boat"})).json()["total"], 0);
    yard.call("dictionary::search", json!({"query": "boat", "language": "tst"})).fails_with("not opened it to models");

    yard.shell("dictionary set --model allow").ok();
    yard.shell("dictionary restrict tst-7 --model deny").ok();
    let (invented, dropped) = (chosen(json!([[1, 1], [0, 8], [2, 3], [3, null]])), chosen(json!([[1, 1], [0, 8]])));
    mock.script([invented.clone(), dropped, chosen(json!([[1, 1], [0, 8], [2, null], [3, null]]))]);
    let done = translate().json();
    assert_eq!([&done["translation"], &done["method"]], ["zolu nabi [flies] [moon]", "model"]);
    assert_eq!((column(&done["entries"], "id"), &done["missing"]), (vec!["tst-1", "tst-8"], &json!(["flies", "moon"])));
    let sent = json!(mock.requests()).to_string();
    assert!(sent.contains("a small boat") && !sent.contains("nábi") && !sent.contains("moon"), "{sent}");
    mock.script(vec![invented; 3]);
    translate().fails_with("entry 3 is not among those of slot 2");

    assert_eq!(column(&yard.call("dictionary::search", json!({"query": "nábi"})).json()["entries"], "id"), ["tst-8"]);
    assert_eq!(yard.call("dictionary::languages", json!({})).json()[0]["code"], "tst");
    let gloss = yard.call("dictionary::translate", json!({"text": "water", "language": "tst"})).json();
    assert_eq!([&gloss["translation"], &gloss["attribution"]], ["ngapa", "The Testish Language Circle · CC0-1.0"]);
    for (tool, input) in [
        ("suggestWord", json!({"language": "tst", "fields": {"word": "wila", "translations": ["wing"]}})),
        ("suggestChange", json!({"id": "tst-3", "improvement_type": "translation", "suggested_value": "wing"})),
    ] {
        let asked = yard.call(&format!("dictionary::{tool}"), input).json();
        yard.run(&["approve", asked["id"].as_str().unwrap()]).ok();
    }
    assert_eq!(yard.words_found("wing"), "miwa wila");
}

#[cfg(feature = "quotes")]
#[test]
fn curators_members_and_visitors_use_the_pages() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with("server.public_listing = true").with_models(&mock).with_testish().with_quotes();
    let server = yard.serve();
    let member = server.user(&yard, "member");
    for line in ["team create circle", "team add circle member", "dictionary curate curators circle"] {
        yard.shell(line).ok();
    }
    let mut script = std::process::Command::new(crate::yard::node());
    script.args([&fixture("browser/words.mjs"), &server.sign_in_link, &mock.url, &member.key]);
    assert!(script.status().unwrap().success());
}
