//! One file for each resource. A handler parses, calls the registry and shapes the answer.

mod approvals;
mod auth;
mod collections;
mod execute;
mod executor;
mod grants;
mod keys;
mod rules;
mod runs;
mod secrets;
mod servers;
mod sources;
mod status;
mod teams;
mod tools;
mod users;

pub use collections::Pinned;
pub use execute::Executed;
pub use keys::CreatedKey;
pub(crate) use servers::Logins;

use crate::table::Table;

pub(crate) fn table() -> Table {
    let mut table = Table::default();
    let resources = [
        status::add_to,
        tools::add_to,
        execute::add_to,
        executor::add_to,
        sources::add_to,
        servers::add_to,
        collections::add_to,
        secrets::add_to,
        grants::add_to,
        approvals::add_to,
        rules::add_to,
        runs::add_to,
        keys::add_to,
        auth::add_to,
        teams::add_to,
        users::add_to,
    ];
    resources.iter().for_each(|add_to| add_to(&mut table));
    table
}
