//! The TypeScript client, as a tarball that npm installs from this server.

use std::sync::LazyLock;

use axum::http::header;
use axum::response::{IntoResponse, Response};
use flate2::write::GzEncoder;

use crate::gate::Access::Anyone;
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

const FILES: [(&str, &str); 3] = [
    ("package.json", include_str!("../../../../sdk/package.json")),
    ("dist/index.js", include_str!("../../../../sdk/dist/index.js")),
    ("dist/index.d.ts", include_str!("../../../../sdk/dist/index.d.ts")),
];

/// It has no dates in it, so a lockfile's checksum holds from one start to the next.
static TARBALL: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), flate2::Compression::default()));
    let appended = FILES.iter().try_for_each(|(path, text)| {
        let mut header = tar::Header::new_ustar();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, format!("package/{path}"), text.as_bytes())
    });
    appended.and_then(|()| archive.into_inner()?.finish()).expect("it is written to memory")
});

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /sdk/toolyard.tgz", Anyone, "The TypeScript client, for npm install", tarball);
}

async fn tarball(_: Cx, _: Nothing) -> Handled<Response> {
    Ok(([(header::CONTENT_TYPE, "application/gzip")], &TARBALL[..]).into_response())
}
