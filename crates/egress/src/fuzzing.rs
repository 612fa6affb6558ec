//! Properties of DNS and the swap, which must hold for any bytes. Neither sends anything.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use simple_dns::Packet;
use simple_dns::rdata::RData;
use tokio::runtime::Runtime;
use toolyard_types::{Access, Endpoint, Grants, Host, Secret, SecretGrant};

use crate::{Authority, Egress, Gateway, NetworkSettings};

const SECRET: &str = "s3cr3t0a1b2c3d4e5f6";

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());
static EGRESS: LazyLock<Arc<Egress>> = LazyLock::new(|| Egress::new(NetworkSettings::default(), Authority::default()));

fn gateway(access: Access) -> Gateway {
    let _runtime = RUNTIME.enter();
    EGRESS.gateway(access.into())
}

/// A tool that may reach nothing gets only made-up addresses, in a reply to its own query.
pub fn dns_query(query: &[u8]) {
    let gateway = gateway(Access { grants: Grants { is_offline: true, ..Grants::default() }, ..Access::default() });
    let Some(reply) = RUNTIME.block_on(crate::names::reply_to(&gateway.shared, query)) else { return };
    let reply = Packet::parse(&reply).unwrap();
    assert_eq!(reply.id().to_be_bytes(), query[..2]);
    assert!(reply.answers.iter().all(|answer| matches!(&answer.rdata, RData::A(a) if a.address >> 24 == 28)));
}

/// The lines are a URL's query, a header, a media type and then the body, with `$` for the placeholder.
/// The secret goes to no other host, and to its own only in a header, or in the parameter or field called `key`.
pub fn swapped_request(bytes: &[u8]) {
    let named = || ["key".to_owned()].into();
    let grant =
        SecretGrant { hosts: ["own.test".parse().unwrap()].into(), query: named(), fields: named(), raw: false };
    let grants = Grants { secrets: [("KEY".into(), grant)].into(), ..Grants::default() };
    let gateway = gateway(Access { grants, values: [("KEY".into(), Secret::new(SECRET))].into(), ..Access::default() });
    let text = String::from_utf8_lossy(bytes).replace(SECRET, "").replace('$', &gateway.fill("${KEY}").unwrap());
    let [query, header, media_type, body] = text.splitn(4, '\n').collect::<Vec<_>>()[..] else { return };
    for host in ["own.test", "other.test"] {
        let request = hyper::Request::post(format!("https://{host}/?{query}"));
        let Ok(request) = request.header("authorization", header).header("content-type", media_type).body(()) else {
            return;
        };
        let (mut head, endpoint) = (request.into_parts().0, Endpoint { host: Host::parse(host).unwrap(), port: 443 });
        let sent = Full::new(Bytes::from(body.to_owned())).map_err(std::io::Error::other).boxed_unsync();
        let swap = async {
            let (sent, restorer) =
                crate::http::swap::request(&gateway.shared, &endpoint, true, &mut head, sent).await.ok()?;
            Some((sent.collect().await.ok()?.to_bytes(), restorer))
        };
        let Some((sent, restorer)) = RUNTIME.block_on(swap) else { continue };
        let (sent, uri) = (String::from_utf8_lossy(&sent), head.uri.to_string());
        let all = format!(
            "{uri} {:?} {sent}",
            head.headers.values().map(|it| String::from_utf8_lossy(it.as_bytes())).collect::<Vec<_>>()
        );
        assert!(host == "own.test" || !all.contains(SECRET), "{all}");
        assert!(!String::from_utf8_lossy(&restorer.replace(all.as_bytes())).contains(SECRET), "{all}");
        let is_in_its_place = |pairs: &str| {
            let mut pairs = url::form_urlencoded::parse(pairs.as_bytes());
            pairs.all(|(name, value)| !name.contains(SECRET) && (name == "key" || !value.contains(SECRET)))
        };
        assert!(is_in_its_place(head.uri.query().unwrap_or_default()), "{uri}");
        match serde_json::from_str::<serde_json::Value>(&sent) {
            Ok(serde_json::Value::Object(mut fields)) if !media_type.contains("urlencoded") => {
                fields.remove("key");
                assert!(!serde_json::Value::from(fields).to_string().contains(SECRET), "{sent}");
            }
            _ => assert!(is_in_its_place(&sent) || sent.trim_start().starts_with('{'), "{sent}"),
        }
    }
}
