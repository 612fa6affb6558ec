//! `toolyard motion`: its commands, tools and pages, and its exports in others' hands.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::model_mock::{ModelMock, says};
use crate::server::column;
use crate::yard::{TestYard, fixture, node, repository};

const BOB: &str = r#"{"name":"bob","phases":[{"name":"dip","duration":300,"body":{"knees":0.6}},{"name":"rise","duration":300,"body":{"knees":0}}]}"#;
const BENT_BACK: &str = "name: Ouch\nangles: degrees\nduration: 800\nbody: {leftElbow: -30}\n";

#[test]
fn a_finding_names_the_bone_the_time_and_the_amount() {
    let yard = TestYard::new();
    yard.write("bob.json", format!("\u{feff}{BOB}\r\n"));
    yard.write("ouch.yaml", BENT_BACK);
    assert_eq!(yard.shell("motion check bob.json").line(), "bob.json: 0 errors and 0 warnings in 37 frames");

    let failed = yard.shell("motion check ouch.yaml --json");
    let report: Value = serde_json::from_str(&failed.stdout).unwrap();
    assert_eq!((failed.code, &report["valid"], &report["stats"]["errorCount"]), (1, &json!(false), &json!(1)));
    let found = &report["violations"][0];
    let told = ["type", "bone", "time", "value", "unit"].map(|key| &found[key]);
    assert_eq!(json!(told), json!(["joint_limit_exceeded", "leftLowerArm", 0.8, 24.0, "degrees"]));

    let misspelt = yard.run_with_stdin(&["motion", "check", "-"], "phases: [{body: {leftArm: {foward: 1}}}]");
    assert_eq!(misspelt.code, 1);
    assert!(misspelt.stdout.contains("phases[0].body.leftArm cannot have `foward`"), "{misspelt:?}");
    assert!(misspelt.stdout.contains("hint: write `forward`"));
    yard.shell("motion check absent.yaml").fails_with("there is no file absent.yaml");
}

#[test]
fn a_new_motion_is_drawn_exported_and_imported_with_nothing_written_over() {
    let yard = TestYard::new();
    yard.shell("motion new Hello -t greeting").ok();
    yard.shell("motion new hello").fails_with("hello.yaml exists");
    yard.shell("motion render hello.yaml").ok();
    assert!(std::fs::read(yard.path("hello.png")).unwrap().starts_with(b"\x89PNG"));
    yard.shell("motion export hello.yaml -o hello.yaml").fails_with("written over itself");
    yard.shell("motion export hello.yaml -o hello.glb").fails_with("needs a model");
    yard.shell("motion export hello.yaml").ok();
    yard.shell("motion import hello.vrma -o hello.yaml").fails_with("hello.yaml exists");
    yard.shell("motion import hello.vrma -o again.json").ok();
    yard.shell("motion check hello.yaml hello.vrma again.json").ok();
    yard.shell("motion check hello.yaml --model hello.vrma").fails_with("an animation (VRMA), not a model");
    for file in ["hello.yaml", "hello.vrma", "again.json"] {
        let wrist = &yard.shell(&format!("motion pose {file} --at 0.9")).json()[0]["bones"]["rightHand"];
        let off =
            [-0.25, 1.29, 0.4].into_iter().enumerate().map(|(axis, it)| (wrist[axis].as_f64().unwrap() - it).abs());
        assert!(off.fold(0.0, f64::max) < 0.005, "{file}: {wrist}");
    }
}

#[test]
fn it_is_a_validator_of_check() {
    let yard = TestYard::new();
    let blocks = ["good", "bad", "empty"].map(|name| format!("  {name}: {{description: Motions.}}\n")).concat();
    yard.write(
        "blocks.yml",
        format!("name: Guide\nvalidators: [{{name: motion, tool: 'motion::check'}}]\nblocks:\n{blocks}"),
    );
    yard.write("blocks/good/bob.json", BOB);
    yard.write("blocks/bad/ouch.yaml", BENT_BACK);
    yard.write("blocks/empty/README.md", "Nothing yet.");
    yard.shell("check run good").ok();
    assert_eq!(yard.shell("check run empty").code, 1);
    let failed = yard.shell("check run bad --json");
    let issue = &serde_json::from_str::<Value>(&failed.stdout).unwrap()["blocks"][0]["validators"][0]["issues"][0];
    assert_eq!((failed.code, &issue["code"]), (1, &json!("JOINT_LIMIT_EXCEEDED")));
    assert_eq!(issue["file"], "blocks/bad/ouch.yaml");
}

#[test]
fn a_sentence_becomes_a_motion_only_once_it_passes() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock);
    let draft = |bend: i32| says(&json!({"motion": {"angles": "degrees", "body": {"leftElbow": bend}}}).to_string());
    mock.script([draft(-30), draft(90)]);
    yard.shell("motion create bends an elbow and bows -o bent.json").ok();
    let asked = mock.last_request().to_string();
    assert!(asked.contains("leftLowerArm is 24° past its limit") && asked.contains("The motion language"));
    assert!(std::fs::read_to_string(yard.path("bent.json")).unwrap().contains(r#"{"leftElbow":90}"#));

    mock.script([draft(-30), draft(-30), draft(-30)]);
    yard.call("motion::create", json!({"sentence": "bends an elbow"})).fails_with("no usable answer in 3 tries");
}

#[test]
fn stored_motions_and_files_are_each_users_own_on_postgres() {
    let yard = TestYard::new().on_postgres();
    let file = yard.write("work/bob.json", BOB);
    assert_eq!(yard.shell("motion save work/bob.json").line(), "bob");
    yard.shell("motion save work/bob.json").fails_with("you have a motion bob");
    yard.shell("motion save work/bob.json --id waving --replace").fails_with("the library has a motion waving");
    yard.run_with_stdin(&["motion", "save", "-", "--id", "bob", "--replace"], BENT_BACK).ok();
    assert_eq!(yard.shell("motion show bob").ok().stdout, BENT_BACK);
    assert_eq!(column(&yard.shell("motion list ouch --json").json(), "id"), ["bob"]);

    yard.call("motion::check", json!({"file": file})).fails_with("outside the folders");
    yard.shell("grant motion --dir work").ok();
    assert_eq!(yard.call("motion::check", json!({"file": file})).json()["valid"], true);
    let vrma = yard.call("motion::export", json!({"id": "bob"})).json()["base64"].take();
    assert_eq!(yard.call("motion::check", json!({"vrma": vrma})).json()["violations"][0]["bone"], "leftLowerArm");
    let png = yard.call("motion::render", json!({"motion": ["nod"], "moments": 2})).json()["base64"].take();
    assert!(BASE64_STANDARD.decode(png.as_str().unwrap()).unwrap().starts_with(b"\x89PNG"));

    yard.shell("app enable motion").ok();
    let server = yard.serve();
    let other = server.user(&yard, "other");
    assert_eq!(other.get("/apps/motion/edit/bob").status, 404);
    other.ask("POST /apps/motion/api/remove", json!({"id": "bob"})).fails(404, "there is no motion bob");
    assert_eq!(server.nobody().ask("POST /apps/motion/api/preview", json!({"motion": BOB})).status, 401);
    yard.shell("motion remove bob").ok();
    yard.shell("motion show bob").fails_with("there is no motion bob");
}

/// What `player.mjs` makes of each motion, as (motion, model, whether it is retargeted, the export's ending).
fn assert_played_alike(yard: &TestYard, cases: &[(&str, &str, bool, &str)]) {
    let cases = cases.iter().enumerate().map(|(index, (motion, model, is_retargeted, ending))| {
        let file = yard.path(&format!("{index}.{ending}")).display().to_string();
        let run = |command: &[&str]| {
            yard.run(&[&["motion"], command, &["--model", model][..2 * usize::from(*is_retargeted)]].concat())
        };
        run(&["export", motion, "-o", &file]).ok();
        let duration = yard.run(&["motion", "check", motion, "--json"]).stdout;
        let duration = serde_json::from_str::<Value>(&duration).unwrap()["stats"]["duration"].as_f64().unwrap();
        // Between keyframes, as well as on one.
        let times: Vec<String> = (0..23).map(|step| format!("{:.4}", duration * f64::from(step) / 23.0)).collect();
        json!({"model": model, "export": file, "poses": run(&["pose", motion, "--at", &times.join(",")]).json()})
    });
    let cases: Vec<Value> = cases.collect();
    let listed = yard.write("cases.json", json!(cases).to_string());
    let played = Command::new(node()).args([fixture("motion/player.mjs"), listed]).output().unwrap();
    assert!(played.status.success(), "{}", String::from_utf8_lossy(&played.stderr));
    let found: Value = serde_json::from_slice(&played.stdout).unwrap();
    eprintln!("{} exports: {found}", cases.len());
    assert_eq!(found["complaints"], json!([]));
    assert!(found["metres"].as_f64().unwrap() < 0.001 && found["bones"].as_u64().unwrap() > 15 * 23, "{found}");
}

#[test]
fn three_vrm_puts_each_bone_of_the_library_within_a_millimetre() {
    let yard = TestYard::new();
    let figure = yard.write("figure.vrm", toolyard_figure::LOOKS[0].vrm());
    let library = yard.shell("motion list --json").json();
    let mut cases: Vec<_> = column(&library, "id").into_iter().map(|id| (id, &*figure, false, "vrma")).collect();
    cases.push(("backflip", &figure, true, "glb"));
    assert_played_alike(&yard, &cases);
}

#[test]
fn three_vrm_agrees_on_others_models_and_animations() {
    let folder = repository().join("../shared/data/vrm");
    if !folder.exists() {
        return eprintln!("../shared/data/vrm is absent, so it is not checked");
    }
    let path = |name: &str| folder.join(name).display().to_string();
    let (models, theirs) = (["cryptovoxels.vrm0.vrm", "isBinary_Overrides.vrm1.vrm"].map(path), path("test.vrma"));
    let mut cases = Vec::new();
    for motion in ["backflip", "basic-walk", "think", &theirs] {
        cases.extend(models.iter().flat_map(|model| ["vrma", "glb"].map(|ending| (motion, &**model, true, ending))));
    }
    assert_played_alike(&TestYard::new(), &cases);
}

#[test]
fn the_editor_checks_and_plays_what_is_typed() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock);
    mock.script([says(r#"{"motion": {"name": "Take a seat", "use": "sit-down"}}"#)]);
    yard.shell("app enable motion").ok();
    yard.shell("motion export nod").ok();
    let (server, vrma) = (yard.serve(), yard.path("nod.vrma"));
    let mut script = Command::new(node());
    assert!(script.args([&fixture("browser/motion.mjs"), &server.sign_in_link]).arg(vrma).status().unwrap().success());
}
