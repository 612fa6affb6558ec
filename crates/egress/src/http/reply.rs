//! Turns real values in a reply back into placeholders, before the tool sees it.

use std::borrow::Cow;
use std::io;
use std::pin::Pin;
use std::sync::Arc;

use async_compression::tokio::bufread::{BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder};
use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Body as _, Frame};
use hyper::ext::ReasonPhrase;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Response, StatusCode};
use tokio::io::{AsyncBufReadExt, AsyncRead};
use tokio_util::io::{ReaderStream, StreamReader};

use super::Body;
use crate::replace::Replacer;

const READABLE_ENCODINGS: [&str; 4] = ["gzip", "deflate", "br", "identity"];
const MAX_STACKED_ENCODINGS: usize = 3;
/// A reply of known length up to this keeps a length. A longer one streams, in chunks.
const MAX_BUFFERED_BODY: u64 = 256 * 1024;

/// Asks only for encodings that can be searched.
pub(super) fn ask_for_readable(request: &mut HeaderMap) {
    request.remove(header::SEC_WEBSOCKET_EXTENSIONS);
    let is_readable =
        |wanted: &String| READABLE_ENCODINGS.contains(&wanted.split(';').next().unwrap_or_default().trim());
    let wanted = listed(request, &header::ACCEPT_ENCODING);
    if !wanted.iter().all(is_readable) {
        let readable: Vec<String> = wanted.into_iter().filter(is_readable).collect();
        let readable = HeaderValue::try_from(readable.join(", ")).ok().filter(|list| !list.is_empty());
        request.insert(header::ACCEPT_ENCODING, readable.unwrap_or(HeaderValue::from_static("identity")));
    }
}

pub(crate) async fn restore(
    response: Response<Body>,
    restorer: Arc<Replacer>,
    is_head: bool,
) -> io::Result<Response<Body>> {
    let (mut head, mut body) = response.into_parts();
    restore_headers(&mut head.headers, &restorer);
    if let Some(reason) = head.extensions.remove::<ReasonPhrase>()
        && let Ok(reason) = ReasonPhrase::try_from(restorer.replace(reason.as_bytes()).as_ref())
    {
        head.extensions.insert(reason);
    }
    if head.headers.contains_key(header::SEC_WEBSOCKET_EXTENSIONS) {
        return Err(io::Error::other("it compresses its WebSocket unasked, so that cannot be checked for secrets"));
    }
    if is_head || body.is_end_stream() || head.status == StatusCode::SWITCHING_PROTOCOLS {
        return Ok(Response::from_parts(head, body));
    }
    let mut encodings =
        [header::CONTENT_ENCODING, header::TRANSFER_ENCODING].map(|name| listed(&head.headers, &name)).concat();
    // Servers put all sorts of labels here that mean no compression, and clients ignore them.
    encodings.retain(|encoding| {
        ["gzip", "x-gzip", "deflate", "br", "zstd", "compress", "x-compress", "dcb", "dcz"].contains(&encoding.as_str())
    });
    if encodings.len() > MAX_STACKED_ENCODINGS {
        return Err(io::Error::other("its reply has too many encodings"));
    }
    for encoding in encodings.iter().rev() {
        body = decode(body, encoding).await?;
    }
    head.headers.remove(header::CONTENT_ENCODING);
    head.headers.remove(header::CONTENT_LENGTH);
    if body.size_hint().exact().is_none_or(|length| length > MAX_BUFFERED_BODY) {
        return Ok(Response::from_parts(head, restore_stream(body, restorer)));
    }
    let bytes = body.collect().await?.to_bytes();
    let restored = Bytes::from(restorer.replace(&bytes).into_owned());
    head.headers.insert(header::CONTENT_LENGTH, restored.len().into());
    Ok(Response::from_parts(head, Full::new(restored).map_err(io::Error::other).boxed_unsync()))
}

fn listed(headers: &HeaderMap, name: &HeaderName) -> Vec<String> {
    let values =
        headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()).to_ascii_lowercase());
    values.flat_map(|list| list.split(',').map(|item| item.trim().to_owned()).collect::<Vec<_>>()).collect()
}

fn restore_headers(headers: &mut HeaderMap, restorer: &Replacer) {
    for value in headers.values_mut() {
        if let Cow::Owned(restored) = restorer.replace(value.as_bytes()) {
            *value = HeaderValue::try_from(restored).unwrap_or(HeaderValue::from_static(""));
        }
    }
}

async fn decode(body: Body, encoding: &str) -> io::Result<Body> {
    let mut encoded = StreamReader::new(body.into_data_stream());
    let first_byte = encoded.fill_buf().await?.first().copied();
    let decoded: Pin<Box<dyn AsyncRead + Send>> = match (encoding, first_byte) {
        (_, None) => Box::pin(encoded),
        ("gzip" | "x-gzip", _) => {
            let mut decoder = GzipDecoder::new(encoded);
            decoder.multiple_members(true);
            Box::pin(decoder)
        }
        ("br", _) => Box::pin(BrotliDecoder::new(encoded)),
        // Servers disagree on whether "deflate" has zlib's header, and clients take both.
        ("deflate", Some(first)) if first & 0xf == 8 => Box::pin(ZlibDecoder::new(encoded)),
        ("deflate", _) => Box::pin(DeflateDecoder::new(encoded)),
        _ => {
            return Err(io::Error::other(
                "its reply has an encoding that was not asked for, and cannot be checked for secrets",
            ));
        }
    };
    Ok(StreamBody::new(ReaderStream::with_capacity(decoded, 64 * 1024).map_ok(Frame::data)).boxed_unsync())
}

fn restore_stream(body: Body, restorer: Arc<Replacer>) -> Body {
    struct Rest {
        body: Option<Body>,
        held: Vec<u8>,
        trailers: Option<HeaderMap>,
        restorer: Arc<Replacer>,
    }
    let next_frame = |mut rest: Rest| async move {
        let Some(body) = &mut rest.body else {
            return Ok(rest.trailers.take().map(|trailers| (Frame::trailers(trailers), rest)));
        };
        let restored = match body.frame().await.transpose()?.map(Frame::into_data) {
            Some(Ok(chunk)) => rest.restorer.feed(&mut rest.held, chunk),
            last => {
                rest.trailers = last.and_then(|last| last.err()?.into_trailers().ok());
                rest.trailers.iter_mut().for_each(|trailers| restore_headers(trailers, &rest.restorer));
                rest.body = None;
                rest.restorer.replace(&rest.held).into_owned().into()
            }
        };
        Ok(Some((Frame::data(restored), rest)))
    };
    StreamBody::new(stream::try_unfold(
        Rest { body: Some(body), held: Vec::new(), trailers: None, restorer },
        next_frame,
    ))
    .boxed_unsync()
}
