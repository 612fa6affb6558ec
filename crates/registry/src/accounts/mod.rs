//! People, their keys and sessions, and teams.

mod keys;
mod oauth;
mod password;
mod sign_in;
mod sso;
mod teams;
mod tokens;
mod users;

pub use keys::{Key, NewKey};
pub use oauth::{ACCESS_LIFE, OAUTH_SCOPES, Tokens};
pub use sign_in::{Invitation, NewAccount, SESSION_LIFE};
pub use sso::SsoAttempt;
pub use teams::{Quota, Team, TeamMember};
pub use tokens::KEY_PREFIX;
pub(crate) use tokens::random_text;
pub use users::{Profile, ProfileChange};
