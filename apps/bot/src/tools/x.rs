//! Posts to X, signed with OAuth 1.0a.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use hyper::Method;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_egress::in_url;
use toolyard_types::{ContentHash, Context, ErrorKind, Result, Secret};

use super::{Cx, Table};

const HOST: &str = "api.x.com";
const KEYS: [&str; 4] = ["TWITTER_API_KEY", "TWITTER_API_SECRET", "TWITTER_ACCESS_TOKEN", "TWITTER_ACCESS_SECRET"];
/// As posts and minutes.
const LIMITS: [(u32, i64); 2] = [(100, 15), (10_000, 24 * 60)];
const MAX_WEIGHT: usize = 280;
const URL_WEIGHT: usize = 23;

pub(super) fn add_to(table: &mut Table) {
    table
        .add("x", "postToX", "Posts a tweet of up to 280 characters to X (Twitter). X bills each one.", post)
        .asks_first()
        .needs(&KEYS);
    table
        .add(
            "x",
            "postThreadToX",
            "Posts a thread to X (Twitter), each tweet a reply to the last. X bills each one.",
            thread,
        )
        .asks_first()
        .needs(&KEYS);
}

#[derive(Deserialize, JsonSchema)]
struct Tweet {
    #[schemars(length(min = 1, max = 10_000))]
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Thread {
    #[schemars(length(min = 1, max = 25), inner(length(min = 1, max = 10_000)))]
    texts: Vec<String>,
}

fn check_length(text: &str) -> Result<()> {
    if weight(text) > MAX_WEIGHT {
        return Err(ErrorKind::InvalidInput
            .error(format!("invalid input: X counts that as {} characters, and takes {MAX_WEIGHT}", weight(text))));
    }
    Ok(())
}

async fn post(cx: Cx, Tweet { text }: Tweet) -> Result<Value> {
    check_length(&text)?;
    tweet(&cx, &text, None).await
}

/// Called again after a failure, it goes on from the tweet that failed.
async fn thread(cx: Cx, Thread { texts }: Thread) -> Result<Value> {
    texts.iter().try_for_each(|text| check_length(text))?;
    let mut tweets: Vec<Value> = Vec::new();
    for text in &texts {
        tweets.push(tweet(&cx, text, tweets.last().and_then(|last| last["id"].as_str())).await?);
    }
    Ok(json!({"tweets": tweets}))
}

async fn tweet(cx: &Cx, text: &str, in_reply_to: Option<&str>) -> Result<Value> {
    let (keys, url) = (
        KEYS.iter().map(|name| cx.secret_for(name, HOST)).collect::<Result<Vec<_>>>()?,
        format!("https://{HOST}/2/tweets"),
    );
    let send = async {
        let (sign, mut tweet) = (|| authorization(&url, &keys).map(Some), json!({"text": text}));
        in_reply_to.inspect(|id| tweet["reply"] = json!({"in_reply_to_tweet_id": id}));
        let made = cx.service("X").signed_json(Method::POST, &url, &sign, Some(&tweet)).await?;
        Ok(
            json!({"id": made["data"]["id"], "url": format!("https://x.com/i/status/{}", made["data"]["id"].as_str().unwrap_or_default())}),
        )
    };
    let what = format!("“{text}” on X{}", in_reply_to.map(|id| format!(", in reply to {id}")).unwrap_or_default());
    cx.post(&format!("x {}", ContentHash::of(keys[2].expose()).short()), &LIMITS, &what, send).await
}

/// A JSON body is no part of the signature. `keys` are in the order of [`KEYS`].
fn authorization(url: &str, keys: &[Secret]) -> Result<String> {
    let mut fields = vec![
        ("consumer_key", keys[0].expose().to_owned()),
        ("nonce", toolyard_store::new_id().replace('-', "")),
        ("signature_method", "HMAC-SHA1".into()),
        ("timestamp", chrono::Utc::now().timestamp().to_string()),
        ("token", keys[2].expose().into()),
        ("version", "1.0".into()),
    ];
    let joined =
        fields.iter().map(|(name, value)| format!("oauth_{name}={}", in_url(value))).collect::<Vec<_>>().join("&");
    let key = format!("{}&{}", in_url(keys[1].expose()), in_url(keys[3].expose()));
    let signer = Hmac::<sha1::Sha1>::new_from_slice(key.as_bytes()).cannot("sign the request")?;
    fields.push((
        "signature",
        BASE64_STANDARD
            .encode(signer.chain_update(format!("POST&{}&{}", in_url(url), in_url(&joined))).finalize().into_bytes()),
    ));
    Ok(format!(
        "OAuth {}",
        fields.iter().map(|(name, value)| format!("oauth_{name}=\"{}\"", in_url(value))).collect::<Vec<_>>().join(", ")
    ))
}

/// Latin counts one, CJK two, an emoji two however many code points it has, and any URL the same.
fn weight(text: &str) -> usize {
    let of_grapheme =
        |grapheme: &str| match grapheme.chars().any(|it| matches!(it, '\u{fe0f}' | '\u{1f000}'..='\u{1faff}')) {
            true => 2,
            false => grapheme
                .chars()
                .map(|it| {
                    if matches!(u32::from(it), 0..=0x10ff | 0x2000..=0x200d | 0x2010..=0x201f | 0x2032..=0x2037) {
                        1
                    } else {
                        2
                    }
                })
                .sum(),
        };
    let of_plain =
        |plain: &str| unicode_segmentation::UnicodeSegmentation::graphemes(plain, true).map(of_grapheme).sum::<usize>();
    let of_word = |word: &str| match word.find("https://").or(word.find("http://")) {
        Some(start) => of_plain(&word[..start]) + URL_WEIGHT + of_plain(&word[word.trim_end().len()..]),
        None => of_plain(word),
    };
    text.split_inclusive(char::is_whitespace).map(of_word).sum()
}

#[cfg(test)]
mod tests {
    #[test]
    fn length_is_weighed_as_x_weighs_it() {
        let weights =
            ["héllo", "日本", "👩‍👩‍👧🇵🇹", "see https://example.com/a/very/long/path/indeed now"].map(super::weight);
        assert_eq!(weights, [5, 4, 4, 31]);
    }
}
