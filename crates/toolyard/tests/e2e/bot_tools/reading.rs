//! Tools that only read from the web.

use serde_json::json;

use super::Services;
use crate::model_mock::{ModelMock, says};

#[test]
fn a_page_is_fetched_as_markdown_and_retried() {
    let (site, yard) = Services::start();
    let fetch = |url: &str| yard.call("bot-web::fetchPage", json!({"url": url}));
    site.fail(json!([{"when": "GET /menu", "status": 503}, {"when": "GET /menu"}]));
    let page = fetch("site.test/go?to=/menu/today#top").json();
    assert_eq!(page["url"], "https://site.test/menu/today");
    assert_eq!(page["markdown"], "# Café\n\nSee [the **tea**](../tea?hot=1). \n\n*   One\n*   Two");
    assert_eq!(site.lines()[1..], ["GET /menu/today 503", "GET /menu/today 0", "GET /menu/today 200"]);
    site.fail(vec![json!({"when": "/file", "status": 500}); 4].into());
    fetch("site.test/file").fails_with("site.test answered 500");
    assert_eq!(fetch("site.test/nested?depth=2000").json()["markdown"], "deep");
    for (url, cause) in [
        ("site.test/file", "application/pdf"),
        ("site.test/go", "without end"),
        ("site.test/nested?depth=90000", "passed the limit"),
        ("file:///notes.txt", "not an http"),
        (&format!("site.test/go?to={}/port", site.url), "not on the public web"),
    ] {
        fetch(url).fails_with(cause);
    }
}

#[test]
fn hacker_news_is_watched_from_where_it_was_left() {
    let ((news, yard), model) = (Services::start(), ModelMock::start());
    let yard = yard.with_models(&model);
    let watch = || yard.call("bot-hackernews::watchHackerNews", json!({"limit": 3}));
    let spam =
        |id: u32| says(&json!({"spam": [{"id": id, "reason": "An advert", "draft": "Please stop."}]}).to_string());
    model.script([spam(104), spam(105), json!({"status": 400}), spam(106)]);
    let found = watch().json();
    assert_eq!((&found["read"], &found["spam"][0]["story"]["title"]), (&json!(2), &json!("Story 105")));
    assert_eq!(found["spam"][0]["draft"], "Please stop.");
    watch().fails_with("as the script says");
    let found = watch().json();
    assert_eq!([&found["read"], &found["unread"], &found["spam"][0]["story"]["id"]], [3, 1, 106]);
    assert!(news.lines().iter().all(|line| line.starts_with("GET")));
}
