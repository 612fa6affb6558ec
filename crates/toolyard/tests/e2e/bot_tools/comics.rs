//! Images, and the comics that are made of them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::Services;
use crate::discord_fake::{BOT_TOKEN, Discord, GENERAL};
use crate::model_mock::{ModelMock, says};

fn size_of_png(png: &[u8]) -> [u32; 2] {
    assert!(png.starts_with(b"\x89PNG"));
    [16, 20].map(|at| u32::from_be_bytes(png[at..at + 4].try_into().unwrap()))
}

#[test]
fn an_image_is_never_asked_for_twice() {
    let (openai, yard) = Services::start();
    let generate = || yard.call("bot-image::generateImage", json!({"prompt": "An owl", "size": "1024x1536"}));
    yard.grant_key("bot-image", "OPENAI_API_KEY", "api.openai.com");
    let image = generate().json();
    assert_eq!(size_of_png(&BASE64_STANDARD.decode(image["data"].as_str().unwrap()).unwrap()), [1024, 1536]);
    openai.fail(json!([{"when": "POST", "status": 500}]));
    generate().fails_with("OpenAI answered 500");
    assert_eq!(openai.lines().len(), 2);
    yard.shell("grant bot-image --env IMAGE_MODEL=none").ok();
    generate().fails_with("Invalid value for 'model'");
    let capped = yard.with("models.daily_cost = 0.04");
    capped.call("bot-image::generateImage", json!({"prompt": "An owl"})).fails_with("spending cap of $0.04");
}

#[test]
fn a_comic_keeps_its_characters_and_stays_private_until_posted() {
    let ((services, yard), model) = (Services::start(), ModelMock::start());
    let yard = yard.with_models(&model);
    yard.grant_key("bot-comic", "OPENAI_API_KEY", "api.openai.com");
    yard.shell("grant bot-comic --host api.github.com").ok();
    yard.call("bot-memory::updateProfile", json!({"forgeLogin": "Ada", "appearance": "a red fox"})).ok();
    let play = |speaker: &str, look: &str| {
        let long = "Sixty seconds, which is long enough to make a cup of tea, and short enough that nobody sees an index from the day before yesterday. Probably.";
        let lines = json!([{"speaker": speaker, "text": "How long does it live?"}, {"speaker": "ada", "text": long[..139]}, {"speaker": speaker, "text": "Olé!"}]);
        let panel = |scene| json!({"scene": scene, "cast": ["ada", "brook"], "lines": lines});
        let play = json!({
            "title": "<b>Cache</b> Me When The Whole Warehouse Moves Downstairs",
            "appearances": {"ada": "a ghost", "brook": look},
            "panels": [panel("A desk"), {"scene": "A clock", "cast": [], "lines": []}, panel("A kettle"), panel("A door")],
            "explanation": {"heading": "What Does A Warm Cache Mean, And Who Minds Much?", "text": "A cache keeps answers somewhere convenient. ".repeat(9)},
        });
        says(&play.to_string())
    };
    let draw =
        || yard.call("bot-comic::drawComic", json!({"repository": "https://github.com/o/r", "number": 1})).json();
    model.script([play("stranger", "a ghost"), play("brook", "a tall heron"), play("brook", "a ghost")]);
    let (comic, _) = (draw(), draw());
    let written_from = model.last_request().to_string();
    assert!(["+let life = 60;", "How long does it live?", "a tall heron"].iter().all(|it| written_from.contains(it)));
    let prompts = services.bodies();
    let with_both =
        prompts.iter().filter(|it| it["prompt"].as_str().unwrap().ends_with("ada: a red fox\nbrook: a tall heron"));
    assert_eq!((prompts.len(), with_both.count()), (8, 6));

    yard.shell("app enable bot").ok();
    let (key, server) = (yard.shell("key create --scope usage --scope search").line(), yard.serve());
    let (author, other, link) = (server.with_key(&key), server.user(&yard, "other"), comic["comic"].as_str().unwrap());
    let [gallery, page, theirs] = [author.get("/apps/bot"), author.get(link), other.get("/apps/bot")]
        .map(|page| String::from_utf8(page.bytes).unwrap());
    assert!(page.contains("brook: Olé!") && page.contains("/pull/1") && !page.contains("<b>Cache"), "{page}");
    let image = author.get(&format!("{link}.png")).bytes;
    let [width, height] = size_of_png(&image);
    assert!(width == 1404 && height > 3 * 440, "five panels make three rows");
    assert_eq!([other.get(link).status, other.get(&format!("{link}.png")).status], [404, 404]);
    assert!(gallery.contains(link) && theirs.contains("No comics yet"), "the gallery lists it for its author alone");

    let discord = Discord::start();
    let yard = yard.with(&format!("apps.bot.api = '{}'", discord.url));
    yard.set_secret("DISCORD_BOT_TOKEN", BOT_TOKEN);
    yard.shell("grant bot-comic --secret DISCORD_BOT_TOKEN --host discord.com").ok();
    let post = || yard.call_approved("bot-comic::postComic", json!({"comic": link, "channelId": GENERAL})).json();
    assert_eq!(post(), post());
    let [posted] = discord.posts().try_into().unwrap();
    assert_eq!(posted["files"], json!(["comic.png"]));
    assert_eq!(other.get(&format!("{link}.png")).bytes, image);
}
