//! `toolyard devlog`, on local repositories.

use serde_json::{Value, json};

use crate::model_mock::{ModelMock, says};
use crate::repositories::PERSON;
use crate::server::column;
use crate::yard::TestYard;

const WEEK: &str = "--since 2026-03-02 --until 2026-03-08";

/// A week in `code/shop` and `code/till`, with a commit on either side of it.
fn with_week(yard: TestYard) -> TestYard {
    let (shop, bot) = ("code/shop", "dependabot[bot] <bot@example.com>");
    let at = |day: u8, time: &str| format!("2026-03-{day:02}T{time}Z");
    yard.commit(shop, PERSON, &at(1, "23:59:59"), "Too early", &[("cart.js", "a\nb\nc\nd\n")]);
    yard.commit(
        shop,
        PERSON,
        &at(2, "00:00:00"),
        "feat(cart)!: keep prices in cents\n\nSee https://example.com/cents.",
        &[("cart.js", "a\nb\nc\ne\nf\n")],
    );
    yard.commit(shop, bot, &at(3, "10:00:00"), "Bump zod", &[("yarn.lock", &"x\n".repeat(900))]);
    yard.git(shop, "checkout -b side");
    yard.git(shop, "mv cart.js basket.js");
    yard.commit(
        shop,
        PERSON,
        &at(4, "10:00:00"),
        "Fixed the cart's <b>total</b> [x](y) for @someone",
        &[("logo.png", "\0\u{1}")],
    );
    yard.git(shop, "checkout main");
    yard.commit(
        shop,
        "Alias <old@example.com>",
        &at(5, "10:00:00"),
        "wip",
        &[(".mailmap", &format!("{PERSON} <old@example.com>\n")), ("a\tb\n.txt", "1\n")],
    );
    yard.git_at(shop, &["merge", "side", "-m", "Merge side"], &at(8, "23:59:59"));
    yard.commit(shop, PERSON, &at(9, "00:00:00"), "Too late", &[]);
    yard.git(shop, "remote add origin https://me:hunter2@github.com/o/shop.git");
    yard.commit("code/till", PERSON, &at(6, "10:00:00"), "Add a cart view", &[("view.js", "a\n")]);
    yard.git("code/empty", "status");
    yard.env("TZ", "UTC")
}

#[test]
fn a_week_is_written_up_with_gits_own_counts() {
    let yard = with_week(TestYard::new());
    let lines =
        [&format!("code {WEEK}"), "code/till --until 2026-02-01", "code --since 03/04/2026", "home", "code --publish"];
    insta::assert_snapshot!(lines.map(|line| yard.shell(&format!("devlog {line}")).transcript()).concat());

    // Enough for several processes to count lines.
    (0..100).for_each(|number| {
        yard.commit("code/shop", PERSON, "2026-04-01T00:00:00Z", "More", &[("n", &"x\n".repeat(number))])
    });
    for (asked, own) in
        [(WEEK, "--since=2026-03-02T00:00:00Z --until=2026-03-08T23:59:59Z"), ("--since 2020-01-01", "HEAD")]
    {
        let data = yard.shell(&format!("devlog code/shop {asked} --json")).json();
        let log = yard.git("code/shop", &format!("log --format=%H --numstat {own}"));
        assert_eq!(
            column(&data["repositories"][0]["commits"], "id"),
            Vec::from_iter(log.lines().filter(|line| line.len() == 40))
        );
        let sum = |place: usize| {
            log.lines()
                .filter(|line| line.contains('\t'))
                .filter_map(|line| line.split('\t').nth(place)?.parse::<u64>().ok())
                .sum::<u64>()
        };
        assert_eq!([&data["totals"]["linesAdded"], &data["totals"]["linesRemoved"]], [sum(0), sum(1)]);
    }
    yard.shell(&format!("devlog code {WEEK} --card card.png")).ok();
    assert!(std::fs::read(yard.path("card.png")).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn an_agent_reads_only_granted_history_and_no_config_runs() {
    let yard = with_week(TestYard::new());
    let write =
        |path: &str| yard.call("devlog::write", json!({"repositories": [yard.path(path)], "since": "2026-03-01"}));
    yard.write("trap.sh", format!("touch {}", yard.path("sprung").display()));
    for setting in ["core.fsmonitor", "diff.external", "diff.trap.textconv", "diff.trap.command", "core.pager"] {
        yard.git_at("code/till", &["config", setting, &format!("sh {}", yard.path("trap.sh").display())], "");
    }
    yard.write("code/till/.git/info/attributes", "* diff=trap");
    write("code/till").fails_with("outside the folders");
    yard.shell("grant devlog --dir code/till").ok();
    assert!(write("code/till").json()["markdown"].as_str().unwrap().contains("Add a cart view"));
    assert!(!yard.path("sprung").exists());
    yard.write("code/till/inner/.git", format!("gitdir: {}", yard.path("code/shop/.git").display()));
    write("code/till/inner").fails_with("outside the folders");
    yard.write("code/till/.git/objects/info/alternates", yard.path("code/shop/.git/objects").to_str().unwrap());
    write("code/till").fails_with("outside the folders");
}

#[test]
fn a_models_post_is_held_to_the_data() {
    let mock = ModelMock::start();
    let yard = with_week(TestYard::new().with_models(&mock));
    let id = yard.git("code/till", "rev-parse --short=8 HEAD");
    let draft = |claim: &str| {
        let body = format!(
            "I spent the week on the cart, and made 6 commits in two repositories. {claim} {}",
            "The rest was quiet work. ".repeat(6)
        );
        says(&json!({"title": "A week of carts", "body": body}).to_string())
    };
    let line = format!("devlog code {WEEK} --prose");
    let lies = [
        "I made 5 commits.",
        "There were six fixes.",
        "I closed 6 vulnerabilities.",
        "I added only one feature.",
        "See `0123abc4`.",
        "I wrote hundreds of lines.",
        "[See](https://example.org/).",
        "<b>Hi</b>",
    ];
    mock.script([draft(&lies.join(" ")), draft(&format!("In shop I made 5 commits, and `{id}` added a view."))]);
    let output = yard.shell(&line).ok();
    let told = mock.last_request().to_string();
    for fault in [
        "the 5 of",
        "the six of",
        "the 6 of",
        "the one of",
        "the 0123abc4 of",
        "the hundreds of",
        "example.org/ is not",
        "HTML",
    ] {
        assert!(told.contains(fault), "{fault}: {told}");
    }
    assert!(output.stdout.starts_with("# A week of carts\n\nI spent"));
    assert!(
        output.stderr.contains("3 numbers and 1 commit agree with the data. It names 1 of 2 repositories, and 1 of 3"),
        "{output:?}"
    );
    mock.script(std::iter::repeat_n::<Value>(draft(lies[0]), 3));
    assert_eq!(yard.shell(&line).fails_with("no usable answer").stdout, "");
}

#[test]
fn each_commit_counts_once_under_its_authors_real_name() {
    let yard = with_week(TestYard::new());
    let data = |line: &str| yard.shell(&format!("devlog {line} {WEEK} --json")).json();
    yard.git("code/shop", "worktree add ../tree side");
    assert_eq!(data("code")["totals"]["commits"], 6);
    assert_eq!(data(&format!("code/shop --author {}", PERSON[..3].to_uppercase()))["totals"]["commits"], 4);
    let basket = data("code/shop")["mostChangedFiles"][0].take();
    assert_eq!((&basket["path"], &basket["commits"]), (&json!("basket.js"), &json!(2)));

    yard.commit("code/till/src/dep", PERSON, "2026-03-03T00:00:00Z", "Theirs", &[]);
    yard.write("code/till/src/own.js", "a\n");
    yard.git("code/till", "add src/own.js");
    yard.git("code/till", "commit -m Own");
    assert_eq!(column(&data("code/till/src")["repositories"], "name"), ["till"]);
    yard.shell("devlog http://127.0.0.1:1/o/a http://127.0.0.1:2/o/b --secret MINE").fails_with("several forges");
}
