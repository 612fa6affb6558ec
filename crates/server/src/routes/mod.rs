//! One file for each resource. A handler parses, calls the registry and shapes the answer.

mod agents;
mod approvals;
mod apps;
mod auth;
mod chat;
mod collections;
mod conversations;
mod credit;
mod decisions;
mod execute;
mod executor;
mod grants;
mod keys;
mod market;
mod model_tools;
mod proposals;
mod rules;
mod runs;
mod scenarios;
mod schedules;
mod sdk;
mod secrets;
mod servers;
mod sources;
mod status;
mod teams;
mod tools;
mod users;

pub use agents::AgentView;
pub(crate) use auth::{cookie, start_by_link, started};
pub use collections::Pinned;
pub use execute::Executed;
pub use keys::CreatedKey;
pub use scenarios::{RunView, Tried};
pub(crate) use servers::Logins;
pub use status::NodeView;
pub(crate) use status::openapi_document;

use crate::table::Table;

pub(crate) fn table() -> Table {
    let mut table = Table::default();
    type Resource = fn(&mut Table);
    let groups: [(_, &[Resource]); _] = [
        ("Tools", &[tools::add_to, execute::add_to, model_tools::add_to, sdk::add_to]),
        ("Sources", &[sources::add_to, servers::add_to]),
        ("Collections", &[collections::add_to]),
        ("Secrets and grants", &[secrets::add_to, grants::add_to]),
        ("Approvals", &[approvals::add_to, rules::add_to]),
        ("Runs", &[runs::add_to]),
        ("Agents", &[agents::add_to, schedules::add_to, decisions::add_to]),
        ("Conversations", &[chat::add_to, conversations::add_to]),
        ("Tool writing", &[proposals::add_to]),
        ("Scenarios", &[scenarios::add_to]),
        ("Marketplace", &[market::add_to, credit::add_to]),
        ("Accounts", &[keys::add_to, auth::add_to, teams::add_to, users::add_to]),
        ("Executor protocol", &[executor::add_to]),
        ("Server", &[status::add_to, apps::add_to]),
    ];
    for (group, resources) in groups {
        let first = table.0.len();
        resources.iter().for_each(|add_to| add_to(&mut table));
        table.0[first..].iter_mut().for_each(|route| route.group = group);
    }
    table
}
