//! `toolyard avatar`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::model_mock::{ModelMock, says};
use crate::server::{Answer, Client, column};
use crate::yard::{TestYard, eventually, fixture, node, provided, repository};

const JUDGE: &str = "POST /apps/avatar/api/judge";

fn with_embeddings(yard: TestYard) -> TestYard {
    yard.with(&format!("search.model = {:?}", provided("TOOLYARD_TEST_MODEL")))
}

fn exported(yard: &TestYard, id: &str) -> Vec<u8> {
    yard.run(&["avatar", "export", id, "-o", &format!("{id}.glb")]).ok();
    fs::read(yard.path(&format!("{id}.glb"))).unwrap()
}

/// The same file, with a change to its JSON.
fn altered(file: &[u8], change: impl FnOnce(&mut Value)) -> Vec<u8> {
    let end = 20 + u32::from_le_bytes(file[12..16].try_into().unwrap()) as usize;
    let mut document = serde_json::from_slice(&file[20..end]).unwrap();
    change(&mut document);
    let mut text = document.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');
    let lengths = [20 + text.len() + file.len() - end, text.len()].map(|length| (length as u32).to_le_bytes());
    [&file[..8], &lengths[0], &lengths[1], b"JSON", &text, &file[end..]].concat()
}

fn upload(client: &Client, query: &str, file: &[u8]) -> Answer {
    client.request(&format!("POST /apps/avatar/api/uploads?{query}")).body(file.to_vec()).into()
}

#[test]
fn the_judge_goes_by_sentiment_intensity_and_context() {
    let yard = with_embeddings(TestYard::new());
    yard.shell("app enable avatar").ok();
    let server = yard.serve();
    let user = server.user(&yard, "ada");
    let judge = |message: &str, reply: &str| user.ask(JUDGE, json!({"message": message, "reply": reply})).data();
    eventually("the model has loaded", || judge("", "Hello")["by"] == "embeddings");
    let hello = judge("", "Hello, and welcome.");
    assert_eq!([&hello["reaction"], &hello["motion"], &hello["expression"]], ["greeting", "waving", "happy"]);
    let again = user.ask(JUDGE, json!({"reply": "Hello, and welcome.", "recent": ["nod", "waving"]})).data();
    assert!(again["reaction"] == "greeting" && again["motion"] != "waving", "{again}");

    let [mild, wild] =
        ["Well done, that was a fairly good result.", "WELL DONE!! THAT IS AMAZING!! 🎉"].map(|it| judge("", it));
    assert_eq!([&mild["reaction"], &wild["reaction"]], ["celebration"; 2]);
    assert!(
        mild["intensity"].as_f64() < wild["intensity"].as_f64() && mild["motion"] != wild["motion"],
        "{mild} {wild}"
    );

    let reply = "There is a clinic on Mill Street that is open until six.";
    assert_ne!(judge("Where can I buy dog food?", reply)["expression"], "sad");
    assert_eq!(judge("My dog died and I am so sad", reply)["expression"], "sad");
    assert_eq!(judge("Can you do a backflip?", "Sure, watch this!")["motion"], "backflip");
    assert_ne!(judge("Can you do a backflip?", "No, I won't do that.")["motion"], "backflip");
    let acted = judge("", "*shrugs* It is **four**.\n\n```\n2 + 2\n```");
    assert_eq!((&acted["motion"], &acted["speech"]), (&json!("shrug"), &json!(["It is four."])));
    for unread in ["", "```\ncode\n```", "今日は晴れです", "\0"] {
        assert_eq!(judge("", unread)["reaction"], "explanation", "{unread}");
    }

    let labelled: toml::Table = fs::read_to_string(fixture("avatar/held-out.toml")).unwrap().parse().unwrap();
    let (mut right, mut all) = (0, 0);
    for (reaction, lines) in &labelled {
        for line in lines.as_array().unwrap().iter().map(|line| line.as_str().unwrap()) {
            let (message, reply) = line.split_once(" => ").unwrap_or(("", line));
            (right, all) = (right + usize::from(judge(message, reply)["reaction"] == *reaction), all + 1);
        }
    }
    eprintln!("the judge has {right} of {all} reactions right");
    assert!(100 * right >= 65 * all, "{right} of {all}");

    user.ask(JUDGE, json!({"reply": "a".repeat(300_000)})).fails(413, "256 KiB");
    user.ask(JUDGE, json!({"text": "Hello"})).fails(400, "unknown field `text`");
    server.nobody().ask(JUDGE, json!({"reply": "Hello"})).fails(401, "");
    user.new_key(json!({"name": "reader", "scopes": ["search"]}))
        .ask(JUDGE, json!({"reply": "Hi"}))
        .fails(403, "`run`");
}

#[test]
fn with_no_search_model_the_judge_goes_by_words_and_says_so() {
    let yard = TestYard::new();
    let said = yard.run(&["avatar", "judge", "I'm sorry, that was my fault."]).ok();
    assert!(said.stdout.contains("looking sad (apology"), "{}", said.stdout);
    assert!(said.stderr.contains("judged by words alone"), "{}", said.stderr);
    let verdict = yard.call("avatar::judge", json!({"reply": "Hmm, let me check.", "by": "words"})).json();
    assert_eq!([&verdict["reaction"], &verdict["by"]], ["pondering", "words"]);
    assert!(verdict["shortfall"].is_null());
    yard.run(&["avatar", "judge", "Hello", "--by", "model"]).fails_with("model");
}

#[test]
fn a_model_judges_if_asked_and_may_not_repeat_itself() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock);
    let picks = |motion: &str| {
        says(&json!({"reaction": "doubt", "motion": motion, "expression": "sad", "intensity": 0.5}).to_string())
    };
    let judge = || yard.call("avatar::judge", json!({"reply": "Well.", "recent": ["shrug"], "by": "model"}));
    mock.script([picks("shrug"), picks("sigh")]);
    let verdict = judge().json();
    assert_eq!([&verdict["motion"], &verdict["expression"], &verdict["by"]], ["sigh", "sad", "model"]);
    assert_eq!(mock.requests().len(), 2);
    mock.script(["moonwalk"; 3].map(picks));
    judge().fails_with("no usable answer");
}

#[test]
fn uploads_are_their_owners_alone_on_postgres() {
    let yard = TestYard::new().on_postgres();
    yard.shell("app enable avatar").ok();
    let (model, clip, server) = (exported(&yard, "rowan"), exported(&yard, "bow"), yard.serve());
    let [ada, bob] = ["ada", "bob"].map(|name| server.user(&yard, name));
    let own = |client: &Client, kind: &str| {
        let mut all = client.get("/apps/avatar/api/repertoire").data()[kind].take();
        all.as_array_mut().unwrap().retain(|item| item["isUpload"] == true);
        all
    };
    let id = upload(&ada, "file=me.vrm", &model).data()["id"].take();
    assert_eq!(own(&ada, "characters")[0]["terms"]["avatarPermission"], "everyone");
    assert_eq!(upload(&ada, "name=M%09e", &model).data()["id"], id);
    assert_eq!((column(&own(&ada, "characters"), "name"), own(&bob, "characters")), (vec!["M e"], json!([])));
    let path = format!("/apps/avatar/api/files/{}", id.as_str().unwrap());
    assert!(ada.request(&format!("GET {path}")).send().unwrap().bytes().unwrap() == model);
    bob.get(&path).fails(404, "no character or motion");
    bob.ask("POST /apps/avatar/api/uploads/remove", json!({"id": id})).fails(404, "no upload");
    assert_ne!(upload(&bob, "", &model).data()["id"], id);
    ada.ask("POST /apps/avatar/api/uploads/remove", json!({"id": id})).ok();
    ada.get(&path).fails(404, "no character or motion");

    let curtsy = upload(&ada, "file=Curtsy.VRMA&reaction=Greeting", &clip).data();
    let greeting = |client: &Client| client.ask(JUDGE, json!({"reply": "Hello!"})).data()["motion"].take();
    assert_eq!(
        [&curtsy["name"], &greeting(&ada), &greeting(&bob)],
        [&json!("Curtsy"), &curtsy["id"], &json!("waving")]
    );

    upload(&ada, "reaction=smug", &clip).fails(400, "no reaction smug");
    upload(&ada, "", b"PK\x03\x04").fails(400, "not binary glTF");
    upload(&ada, "", &model[..model.len() / 2]).fails(400, "cut short");
    let linked = altered(&model, |json| json["images"] = json!([{"uri": "/api/user"}]));
    upload(&ada, "", &linked).fails(400, "another file");
    upload(&ada, "", &altered(&model, |json| json["extensions"] = json!({}))).fails(400, "plain glTF");
    assert_eq!(own(&ada, "characters"), json!([]));
}

#[test]
fn the_default_figures_are_valid_and_files_come_back_whole() {
    let yard = TestYard::new();
    let all = yard.call("avatar::list", json!({})).json();
    let validate = "require(process.argv[1]).validateBytes(new Uint8Array(fs.readFileSync(process.argv[2])))
        .then(({ issues }) => console.log(issues.numErrors + ' errors, ' + issues.numWarnings + ' warnings'))";
    for id in column(&all["characters"], "id") {
        exported(&yard, id);
        let mut validator = Command::new(node());
        validator
            .args(["-e", validate, &format!("{}/node_modules/gltf-validator", provided("TOOLYARD_TEST_MOTION_PEERS"))])
            .arg(yard.path(&format!("{id}.glb")));
        assert_eq!(String::from_utf8_lossy(&validator.output().unwrap().stdout), "0 errors, 0 warnings\n", "{id}");
    }
    let id = yard.shell("avatar add wren.glb --name Twin").line();
    assert!(exported(&yard, &id) == exported(&yard, "wren") && yard.shell("avatar list").stdout.contains("Twin"));
    yard.run(&["avatar", "remove", &id]).ok();
    yard.run(&["avatar", "remove", &id]).fails_with("no upload");
    yard.shell("avatar add missing.vrm").fails_with("there is no file");
}

#[test]
fn a_reply_makes_the_avatar_move_and_speak() {
    let mock = ModelMock::start();
    let yard = with_embeddings(TestYard::new().with_models(&mock));
    let tool = "description: 'Gives the forecast for a city.', execute: () => 'clear'";
    let weather = json!({"name": "weather", "version": "1.0.0"});
    yard.run(&["add", &yard.package(weather, &[("forecast", tool)])]).ok();
    // An agent asks before it calls a tool that holds a grant.
    yard.shell("grant weather --host api.weather.test").ok();
    yard.shell("app enable avatar").ok();
    // Three times the size, and sunk in the floor, with markup for a name.
    let giant = altered(&exported(&yard, "alder"), |json| {
        json["nodes"][0]["scale"] = json!([3, 3, 3]);
        json["extensions"]["VRMC_vrm"]["meta"]["name"] = "<img src=x onerror=alert(1)>".into();
    });
    yard.write("giant.vrm", giant);
    yard.write("curtsy.vrma", exported(&yard, "bow"));
    let server = yard.serve();
    let mut script = Command::new(node());
    script.args([&fixture("browser/avatar.mjs"), &server.sign_in_link, &mock.url]);
    assert!(script.arg(yard.path("")).arg(repository().join("../shared/data/vrm")).status().unwrap().success());
}
