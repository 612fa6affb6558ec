//! The tables of a cluster, of the audit trail and of single sign-on.

table! {
    /// A running server.
    node = "nodes" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        /// The id of its folder, which outlasts it.
        pub home: String,
        pub address: String,
        pub expires_at: DateTimeUtc,
    }
}

table! {
    /// Something that lives on one node.
    placement = "placements" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub name: String,
        /// A node's id, or its home's.
        pub holder: String,
        /// What another node must know before it takes over.
        pub state: String,
        pub expires_at: Option<DateTimeUtc>,
    }
}

table! {
    rate = "rates" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub subject: String,
        /// When its allowance will be full again, in microseconds of Unix time.
        pub full_at: i64,
    }
}

table! {
    audit_entry = "audit" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        /// A user's name.
        pub actor: String,
        pub key_id: String,
        pub address: String,
        pub action: String,
        /// JSON.
        pub details: String,
        /// Of the answer. With none, the process ended first.
        pub status: Option<i64>,
        pub created_at: DateTimeUtc,
    }
}

table! {
    /// Who a user is at an OpenID provider.
    identity = "identities" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub issuer: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub subject: String,
        pub owner_id: String,
    }
}
