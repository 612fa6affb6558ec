//! The web pages, a file for each area. A page only reads: its forms call the REST routes.

mod account;
mod activity;
mod admin;
mod agents;
mod apps;
mod catalogue;
mod collections;
mod community;
mod credentials;
mod frame;
mod home;
mod market;
mod playground;
mod proposals;
mod ranges;
mod reference;
mod scenarios;
mod tool;

use axum::Router;
use axum::http::header;
pub(crate) use frame::{Visit, refuse};
use toolyard_app::{App, assets};

use crate::table::Table;

pub(crate) fn table(apps: &[&dyn App]) -> Table {
    let mut table = Table::default();
    let areas = [
        home::add_to,
        account::add_to,
        catalogue::add_to,
        tool::add_to,
        playground::add_to,
        collections::add_to,
        agents::add_to,
        scenarios::add_to,
        proposals::add_to,
        credentials::add_to,
        activity::add_to,
        market::add_to,
        admin::add_to,
        apps::add_to,
        reference::add_to,
    ];
    areas.iter().for_each(|add_to| add_to(&mut table));
    apps::add_addresses(&mut table, apps);
    table.0.iter_mut().for_each(|route| route.is_page = true);
    table
}

pub(crate) fn add_assets(router: Router, apps: &[&dyn App]) -> Router {
    let shared = assets::FILES.into_iter().map(|file| (assets::folder().to_owned(), file));
    let own = apps.iter().flat_map(|app| app.assets().iter().map(|file| (assets::folder_of(*app), *file)));
    shared.chain(own).fold(router, |router, (folder, (name, media_type, text))| {
        router.route(&format!("{folder}/{name}"), axum::routing::get(async move || (lasting(media_type), text)))
    })
}

/// The headers of a file that never changes.
fn lasting(media_type: &'static str) -> [(header::HeaderName, &'static str); 3] {
    [
        (header::CONTENT_TYPE, media_type),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ]
}

/// A page takes no notice of parameters that it does not know, such as those that a link has picked up.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Plain {}
