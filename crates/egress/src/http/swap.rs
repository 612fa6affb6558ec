//! Puts real values in a request, where the grant allows them and nowhere else. A key that could go
//! in any field could be posted as content, and read back later in a form that we would not know.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, BodyStream, Full, StreamBody};
use hyper::body::{Body as _, Frame};
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use percent_encoding::percent_decode_str;
use serde_json::value::RawValue;
use toolyard_types::{Endpoint, Place, Snag, text};

use super::Body;
use crate::gateway::Shared;
use crate::placeholder::{Placeholder, base64_cores, in_json, in_url};
use crate::replace::Replacer;

/// A larger body streams through as it is.
const MAX_INSPECTED_BODY: usize = 8 * 1024 * 1024;
const MAX_FIELD_DEPTH: usize = 16;
const MIN_BYTES_FROM_OTHER_HOSTS: usize = 12;

/// Returns the body to send, and what turns real values in the reply back into placeholders.
pub(crate) async fn request(
    shared: &Shared,
    endpoint: &Endpoint,
    is_tls: bool,
    head: &mut Parts,
    body: Body,
) -> io::Result<(Body, Arc<Replacer>)> {
    let is_private = is_tls || shared.egress.is_on_loopback(endpoint);
    let mut swap = Swap { shared, endpoint, is_private, basic_tokens: Vec::new() };
    for value in head.headers.values_mut() {
        swap.header(value)?;
    }
    swap.url(head)?;
    let body = swap.body(head, body).await?;
    super::reply::ask_for_readable(&mut head.headers);
    let mut restorer = shared.restorer_for(endpoint);
    for (real, original) in swap.basic_tokens {
        Arc::make_mut(&mut restorer).add(real, original, true);
    }
    Ok((body, restorer))
}

impl Shared {
    fn restorer_for(&self, endpoint: &Endpoint) -> Arc<Replacer> {
        // Whether bytes are held back shows whether they start a secret. A host that works with the
        // tool could spell a secret out that way, so only the secret's own hosts get that treatment.
        let holds_back: Vec<bool> = self.placeholders.iter().map(|placeholder| placeholder.is_for(endpoint)).collect();
        let build = |holds_back: &Vec<bool>| {
            let mut restorer = Replacer::default();
            for (Placeholder { text, value, .. }, holds_back) in self.placeholders.iter().zip(holds_back) {
                // From another host, a short value is far more likely chance than an echo.
                let plain = (*holds_back || value.expose().len() >= MIN_BYTES_FROM_OTHER_HOSTS)
                    .then(|| (value.expose().to_owned(), text.clone()))
                    .into_iter();
                let encoded = base64_cores(value.expose()).into_iter().zip(base64_cores(text));
                plain.chain(encoded).for_each(|(real, stand_in)| restorer.add(real, stand_in, *holds_back));
            }
            Arc::new(restorer)
        };
        self.restorers.lock().entry(holds_back).or_insert_with_key(build).clone()
    }
}

struct Swap<'a> {
    shared: &'a Shared,
    endpoint: &'a Endpoint,
    /// Nobody between here and the host can read the request.
    is_private: bool,
    /// Basic credentials as they were sent, and as the tool wrote them.
    basic_tokens: Vec<(String, String)>,
}

impl Swap<'_> {
    /// `text` with the real values that may go in `place`, which is a header if it is `None`.
    fn text<'t>(&self, text: &'t str, place: Option<&Place>, spell: fn(&str) -> String) -> Cow<'t, str> {
        let mut text = Cow::Borrowed(text);
        for placeholder in &self.shared.placeholders {
            if !text.contains(&placeholder.text) {
                continue;
            }
            let obstacle = match place {
                _ if !placeholder.is_for(self.endpoint) => Some(Place::OtherHost),
                _ if !self.is_private => Some(Place::PlainHttp),
                Some(Place::Query(name)) if placeholder.grant.query.contains(name) => None,
                Some(Place::Field(name)) if placeholder.grant.fields.contains(name) => None,
                place => place.cloned(),
            };
            match obstacle {
                None => text = text.replace(&placeholder.text, &spell(placeholder.value.expose())).into(),
                Some(place) => self.shared.note(Snag::Unswapped {
                    endpoint: self.endpoint.clone(),
                    secret: placeholder.name.clone(),
                    place,
                }),
            }
        }
        text
    }

    fn mentions_any(&self, text: &str) -> bool {
        self.shared.placeholders.iter().any(|placeholder| text.contains(&placeholder.text))
    }

    fn header(&mut self, value: &mut HeaderValue) -> io::Result<()> {
        let Ok(text) = std::str::from_utf8(value.as_bytes()) else { return Ok(()) };
        let basic = text.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"));
        let basic = basic.and_then(|(scheme, token)| {
            Some((scheme, token, String::from_utf8(BASE64_STANDARD.decode(token.trim()).ok()?).ok()?))
        });
        let swapped = match basic {
            Some((scheme, token, credentials)) if !self.mentions_any(text) => {
                let Cow::Owned(real) = self.text(&credentials, None, str::to_owned) else { return Ok(()) };
                let real = BASE64_STANDARD.encode(real);
                self.basic_tokens.push((real.clone(), token.trim().to_owned()));
                format!("{scheme} {real}")
            }
            _ => match self.text(text, None, str::to_owned) {
                Cow::Owned(swapped) => swapped,
                Cow::Borrowed(_) => return Ok(()),
            },
        };
        let unfit = io::Error::other("a secret with a line break in it cannot go in a header");
        *value = HeaderValue::try_from(swapped).map_err(|_| self.shared.fail(self.endpoint, &unfit))?;
        value.set_sensitive(true);
        Ok(())
    }

    fn url(&self, head: &mut Parts) -> io::Result<()> {
        self.text(head.uri.path(), Some(&Place::Elsewhere), in_url);
        if let Some(query) = head.uri.query().filter(|query| self.mentions_any(query)) {
            let (swapped, mut url) =
                (format!("{}?{}", head.uri.path(), self.pairs(query, Place::Query)), head.uri.clone().into_parts());
            url.path_and_query = Some(swapped.parse().map_err(io::Error::other)?);
            head.uri = url.try_into().map_err(io::Error::other)?;
        }
        Ok(())
    }

    /// A query or a form.
    fn pairs(&self, pairs: &str, place: fn(String) -> Place) -> String {
        let swap_pair = |pair: &str| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            if let Cow::Owned(value) =
                self.text(value, Some(&self.named(place, &percent_decode_str(name).decode_utf8_lossy())), in_url)
            {
                return format!("{name}={value}");
            }
            self.text(name, Some(&Place::Elsewhere), in_url);
            pair.to_owned()
        };
        pairs.split('&').map(swap_pair).collect::<Vec<_>>().join("&")
    }

    /// Names are shown to the user, so one that is itself a placeholder does not count as a name.
    fn named(&self, place: fn(String) -> Place, name: &str) -> Place {
        if name.is_empty() || self.mentions_any(name) { Place::Elsewhere } else { place(text::head(name, 200)) }
    }

    async fn body(&self, head: &mut Parts, mut body: Body) -> io::Result<Body> {
        let kind = head
            .headers
            .get(header::CONTENT_TYPE)
            .and_then(|kind| kind.to_str().ok())
            .unwrap_or("text/plain")
            .to_ascii_lowercase();
        let is_form = kind.starts_with("application/x-www-form-urlencoded");
        let is_text = is_form
            || kind.starts_with("text/")
            || kind.split(';').next().is_some_and(|kind| kind.trim_end().ends_with("json"));
        // The host may answer a stream as it comes, so one is held up only if a field in it may need a swap.
        let may_be_a_stream = body.size_hint().exact().is_none() && !is_form && !kind.starts_with("application/json");
        if may_be_a_stream && self.shared.placeholders.iter().all(|placeholder| placeholder.grant.fields.is_empty()) {
            return Ok(body);
        }
        if !is_text || body.is_end_stream() || body.size_hint().lower() > MAX_INSPECTED_BODY as u64 {
            return Ok(body);
        }
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            bytes.extend(frame?.data_ref().into_iter().flatten());
            if bytes.len() > MAX_INSPECTED_BODY {
                return Ok(StreamBody::new(stream::iter([Ok(Frame::data(bytes.into()))]).chain(BodyStream::new(body)))
                    .boxed_unsync());
            }
        }
        if let Some(text) = std::str::from_utf8(&bytes).ok().filter(|text| self.mentions_any(text)) {
            bytes = if is_form { self.pairs(text, Place::Field) } else { self.json(text, kind.contains("json")) }
                .into_bytes();
        }
        head.headers.insert(header::CONTENT_LENGTH, bytes.len().into());
        Ok(Full::new(Bytes::from(bytes)).map_err(io::Error::other).boxed_unsync())
    }

    /// Splices values in, so that every other byte stays as the tool wrote it.
    fn json(&self, text: &str, is_declared_json: bool) -> String {
        let mut edits = Vec::new();
        match serde_json::from_str::<&RawValue>(text) {
            // `fetch` calls a string body plain text unless told otherwise.
            Ok(root) if is_declared_json || root.get().starts_with('{') => {
                self.json_edits(text, root.get(), &mut Vec::new(), &mut edits)
            }
            _ => drop(self.text(text, Some(&Place::Elsewhere), in_json)),
        }
        edits.sort_by_key(|(range, _)| range.start);
        let (mut swapped, mut copied) = (String::with_capacity(text.len()), 0);
        for (range, replacement) in edits {
            swapped.extend([&text[copied..range.start], &replacement]);
            copied = range.end;
        }
        swapped + &text[copied..]
    }

    /// A field's name is its path of keys, joined by dots. Arrays add nothing to it.
    fn json_edits(
        &self,
        whole: &str,
        value: &str,
        path: &mut Vec<Option<String>>,
        edits: &mut Vec<(Range<usize>, String)>,
    ) {
        if !self.mentions_any(value) {
            return;
        }
        let members: Vec<(Option<String>, &RawValue)> = match value.as_bytes()[0] {
            b'"' => {
                let name = path.iter().flatten().map(String::as_str).collect::<Vec<_>>().join(".");
                if let Cow::Owned(swapped) = self.text(value, Some(&self.named(Place::Field, &name)), in_json) {
                    let start = value.as_ptr().addr() - whole.as_ptr().addr();
                    edits.push((start..start + value.len(), swapped));
                }
                return;
            }
            _ if path.len() >= MAX_FIELD_DEPTH => return drop(self.text(value, Some(&Place::Elsewhere), in_json)),
            b'{' => {
                let members: BTreeMap<String, &RawValue> = serde_json::from_str(value).unwrap_or_default();
                members.into_iter().map(|(key, member)| (Some(key), member)).collect()
            }
            _ => serde_json::from_str::<Vec<&RawValue>>(value)
                .unwrap_or_default()
                .into_iter()
                .map(|item| (None, item))
                .collect(),
        };
        for (key, member) in members {
            path.push(key);
            self.json_edits(whole, member.get(), path, edits);
            path.pop();
        }
    }
}
