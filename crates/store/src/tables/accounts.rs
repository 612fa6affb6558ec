//! Users, their keys and secrets, and what each may do.

use toolyard_types::Grants;

use crate::*;

table! {
    /// People and teams, who share one set of names.
    user = "users" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub name: String,
        pub email: Option<String>,
        pub is_verified: bool,
        /// An Argon2 hash.
        pub password: Option<String>,
        pub is_admin: bool,
        pub is_team: bool,
        pub created_at: DateTimeUtc,
    }
}

table! {
    /// Who is in which team.
    member = "members" {
        /// The team.
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub user_id: String,
        pub is_admin: bool,
    }
}

table! {
    /// Keys, sessions and one-time codes, by their hashes.
    token = "tokens" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub hash: String,
        pub purpose: Packed<Purpose>,
        pub name: String,
        pub terms: Packed<Terms>,
        pub created_at: DateTimeUtc,
        pub expires_at: Option<DateTimeUtc>,
    }
}

table! {
    /// Encrypted values. The store never sees one in the clear.
    secret = "secrets" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        pub key_id: String,
        pub sealed: Vec<u8>,
        pub updated_at: DateTimeUtc,
    }
}

table! {
    /// All that one holder has granted one source.
    grant = "grants" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        /// Empty for a user's own grants.
        #[sea_orm(primary_key, auto_increment = false)]
        pub collection_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub source_id: String,
        pub version_hash: String,
        /// Collections that pin another version, each with the version that the grants hold for there.
        pub other_pins: Packed<std::collections::BTreeMap<String, String>>,
        pub grants: Packed<Grants>,
    }
}

table! {
    /// Limits on calls with a team's grants.
    quota = "quotas" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub rule: Packed<QuotaRule>,
    }
}

table! {
    /// How much of a quota a period has used.
    quota_use = "quota_uses" {
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub quota_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub period: String,
        /// Empty where the members share it.
        #[sea_orm(primary_key, auto_increment = false)]
        pub user_id: String,
        pub used: i64,
    }
}

table! {
    /// Proposed changes, and what became of them. The registry gives the JSON its meaning.
    approval = "approvals" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        /// Equal for requests that ask for the same.
        pub request: String,
        pub action: String,
        pub state: String,
        pub decided_by: Option<String>,
        pub undo: String,
        pub created_at: DateTimeUtc,
        pub decided_at: Option<DateTimeUtc>,
    }
}

table! {
    /// Allow, ask or deny, for the tools that a pattern matches.
    rule = "rules" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub pattern: String,
        pub permission: Packed<Permission>,
    }
}
