//! A property of the worker protocol, which must hold for any bytes.

use toolyard_types::Json;

use super::protocol::{Replies, Reply};

/// What is read does not depend on where the stream is cut, and an answer is JSON.
pub fn worker_replies(bytes: &[u8]) {
    let read = |step: usize| {
        let (mut replies, mut heard) = (Replies::new(), Vec::new());
        for chunk in bytes.chunks(step.max(1)) {
            replies.unread.extend(chunk);
            while let Some(reply) = replies.next::<Json>().transpose() {
                heard.push(match reply {
                    Ok(Reply::Ok(answer)) => {
                        assert!(serde_json::from_str::<serde::de::IgnoredAny>(answer.as_str()).is_ok());
                        format!("ok {answer}")
                    }
                    Ok(Reply::Yield(message)) => format!("yield {message}"),
                    Ok(Reply::Error(failure)) => format!("error {}", failure.message),
                    Err(error) => return (heard, Some(error)),
                });
            }
        }
        assert_eq!(heard.len(), bytes.iter().filter(|byte| **byte == b'\n').count());
        (heard, None)
    };
    let whole = read(bytes.len());
    assert!(read(1) == whole && read(7) == whole);
}
