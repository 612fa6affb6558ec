use fastrand::Rng;
use serde_json::{Value, json};

use super::apply;
use crate::document::{Loose, pretty, schema};

fn career() -> Value {
    json!({"z": 1, "work": [
        {"name": "Acme", "position": "Baker", "startDate": "2019", "x-team": 4, "highlights": ["Rye", "Spelt"]},
        {"name": "Crumb", "position": "Baker", "startDate": "2016", "endDate": "2019"},
        {"name": "Acme", "position": "Baker", "startDate": "2010", "endDate": "2012"},
    ], "skills": [{"name": "JavaScript", "keywords": ["Node.js"]}, {"name": "Fax"}]})
}

fn edited(patch: Value) -> Value {
    apply(&career(), &patch).unwrap()
}

#[test]
fn lists_merge_by_identity() {
    let skills = json!([{"name": "JS", "keywords": ["nodejs", "Deno"]}, {"name": "fax", "_delete": true}]);
    assert_eq!(
        edited(json!({"skills": skills}))["skills"],
        json!([{"name": "JavaScript", "keywords": ["Node.js", "Deno"]}])
    );
    let change =
        json!({"name": "Acme", "startDate": "2019", "highlights": [{"_delete": "rye"}, "Oat"], "x-team": null});
    assert_eq!(
        edited(json!({"work": [change]}))["work"][0].to_string(),
        r#"{"name":"Acme","position":"Baker","startDate":"2019","highlights":["Spelt","Oat"]}"#
    );
    let renamed = edited(json!({"work": [{"name": "Crumb", "position": "Baker", "_rename": {"position": "Chef"}}]}));
    assert_eq!(
        renamed["work"][1],
        json!({"name": "Crumb", "position": "Chef", "startDate": "2016", "endDate": "2019"})
    );
}

#[test]
fn a_patch_touches_only_what_it_names() {
    let count = |entry: Value| edited(json!({"work": [entry]})).list("work").len();
    assert_eq!(count(json!({"name": "Crumb", "position": "Baker", "startDate": "2001-01"})), 4);
    assert_eq!(count(json!({"name": "Crumb", "endDate": "2017", "_delete": true})), 3);
    assert_eq!(count(json!({"name": "Crumb", "startDate": "2016-01", "_delete": true})), 2);
    assert!(apply(&career(), &json!({"work": {"name": "Crumb", "_delete": true}})).is_err());
    assert!(crate::document::parse(br#"{"work": [], "work": []}"#, "a").unwrap_err().message.contains("twice"));
}

#[test]
fn a_second_stint_is_added_and_a_wrong_date_is_corrected() {
    let with = |start: &str| edited(json!({"work": [{"name": "Crumb", "position": "Baker", "startDate": start}]}));
    assert_eq!(with("2024").list("work").len(), 4);
    assert_eq!((with("2017").list("work").len(), with("2017")["work"][1].text("startDate")), (3, "2017"));
    let degree = |kind: &str| json!({"education": [{"institution": "Poly", "area": "Bread", "studyType": kind}]});
    assert_eq!(apply(&degree("BSc"), &degree("MSc")).unwrap().list("education").len(), 2);
}

#[test]
fn what_is_unclear_or_invalid_is_refused() {
    for (entry, cause) in [
        (json!({"name": "Acme", "position": "Baker", "summary": "x"}), "2 entries of work fit"),
        (json!({"position": "Baker", "_delete": true}), "3 entries of work fit"),
        (json!({"summary": "x"}), "needs its name or position"),
        (json!({"name": "Nowhere", "_rename": {"name": "Here"}}), "no such entry"),
        (json!({"name": "Crumb", "_delete": 1}), "must be true"),
        (json!({"name": "Crumb", "endDate": "Present"}), "not valid"),
    ] {
        let error = apply(&career(), &json!({"work": [entry]})).unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
}

/// Few names, so that entries collide often.
fn entry(rng: &mut Rng, is_patch: bool) -> Value {
    let mut entry = json!({"name": rng.choice(["A", "a", "B", "C", "D"])});
    let mut fields = vec![
        ("position", json!(rng.choice(["Cook", "Chef"]))),
        ("x-own", json!({"deep": rng.u8(..3)})),
        ("startDate", json!(rng.choice(["2001", "2005-03", "2010-01-02"]))),
        ("endDate", json!(rng.choice(["2004", "2012"]))),
        ("highlights", json!([rng.choice(["p", "q", "r"])])),
    ];
    rng.shuffle(&mut fields);
    fields.retain(|_| rng.bool());
    if is_patch {
        let odd = [
            ("_delete", json!(true)),
            ("endDate", json!(null)),
            ("summary", json!(7)),
            ("highlights", json!([{"_delete": "p"}])),
            ("_rename", json!({"position": "Chef"})),
        ];
        fields.extend(odd.into_iter().filter(|_| rng.u8(..10) == 0));
    }
    fields.into_iter().for_each(|(key, value)| entry[key] = value);
    entry
}

#[test]
fn any_edit_is_valid_safe_to_repeat_and_touches_nothing_else() {
    let (mut rng, mut changed) = (Rng::with_seed(13), 0);
    for _ in 0..3000 {
        let section = rng.choice(["work", "projects", "skills"]).unwrap();
        let mut list = |most, is_patch| (0..rng.usize(1..=most)).map(|_| entry(&mut rng, is_patch)).collect::<Value>();
        let resume = json!({"x": [1], "work": list(5, false), "skills": list(3, false), "projects": list(3, false)});
        let patch = json!({section: list(3, true)});
        let Ok(once) = apply(&resume, &patch) else { continue };
        changed += usize::from(once != resume);
        assert_eq!(schema::RESUME.faults(&once), [""; 0], "{patch}");
        assert_eq!(pretty(&apply(&once, &patch).unwrap()), pretty(&once), "{patch}");
        let without_targets = |resume: &Value| {
            let is_named = |it: &&Value| {
                patch.list(section).iter().any(|to| to.text("name").eq_ignore_ascii_case(it.text("name")))
            };
            let mut rest = resume.clone();
            rest[section] = resume.list(section).iter().filter(|it| !is_named(it)).cloned().collect();
            pretty(&rest)
        };
        assert_eq!(without_targets(&once), without_targets(&resume), "{patch}");
        let deletions = patch.list(section).iter().filter(|it| it["_delete"] == true).count();
        assert!(once.list(section).len() + deletions >= resume.list(section).len(), "{patch}");
    }
    assert!(changed > 1200, "only {changed} patches changed anything");
}
