//! Bounds the requests in hand. A user may hold only as many places as are still free, so a newcomer always finds room.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::response::Response;
use http_body_util::BodyExt;
use parking_lot::Mutex;
use toolyard_types::{ErrorKind, Result};

#[derive(Default)]
struct Held {
    by_user: HashMap<String, usize>,
    total: usize,
}

#[derive(Default)]
pub(crate) struct Load(Arc<Mutex<Held>>);

pub(crate) struct Place(Arc<Mutex<Held>>, String);

impl Load {
    pub fn enter(&self, user: &str, most: usize) -> Result<Place> {
        let mut held = self.0.lock();
        let (own, free) = (held.by_user.get(user).copied().unwrap_or(0), most.saturating_sub(held.total));
        if own >= free {
            let error = match own {
                0 => ErrorKind::System.error("this server is overloaded"),
                _ => ErrorKind::TooMany
                    .error(format!("you have {own} requests under way, which is your share of this server")),
            };
            return Err(error.retry_after(Duration::from_secs(1)));
        }
        held.by_user.insert(user.into(), own + 1);
        held.total += 1;
        Ok(Place(self.0.clone(), user.into()))
    }

    pub fn total(&self) -> usize {
        self.0.lock().total
    }
}

impl Place {
    /// A stream's work is done as it is sent.
    pub fn until_the_end_of(self, response: Response) -> Response {
        if response.body().size_hint().exact().is_some() {
            return response;
        }
        response.map(|body| Body::new(body.map_frame(move |frame| (&self, frame).1)))
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut held = self.0.lock();
        held.total -= 1;
        match held.by_user.get_mut(&self.1) {
            Some(own @ 2..) => *own -= 1,
            _ => _ = held.by_user.remove(&self.1),
        }
    }
}
