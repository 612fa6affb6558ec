//! One file for each resource. A handler parses, calls the registry and shapes the answer.

mod agents;
mod approvals;
mod auth;
mod chat;
mod collections;
mod conversations;
mod decisions;
mod execute;
mod executor;
mod grants;
mod keys;
mod model_tools;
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
pub use collections::Pinned;
pub use execute::Executed;
pub use keys::CreatedKey;
pub use scenarios::{RunView, Tried};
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
        agents::add_to,
        chat::add_to,
        conversations::add_to,
        decisions::add_to,
        schedules::add_to,
        scenarios::add_to,
        model_tools::add_to,
        sdk::add_to,
        keys::add_to,
        auth::add_to,
        teams::add_to,
        users::add_to,
    ];
    resources.iter().for_each(|add_to| add_to(&mut table));
    table
}
