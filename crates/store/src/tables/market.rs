//! The tables of the marketplace. A `subject` is a key that the registry gives its meaning. Amounts are millionths.

table! {
    /// On an idea, it is a vote.
    star = "stars" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub subject: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
    }
}

table! {
    /// Reviews, questions, answers and ideas.
    post = "posts" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub subject: String,
        pub kind: String,
        /// The question that it answers.
        pub parent_id: Option<String>,
        pub rating: Option<i64>,
        pub text: String,
        pub status: String,
        pub is_hidden: bool,
        pub created_at: DateTimeUtc,
    }
}

table! {
    /// A complaint that no admin has looked at yet.
    report = "reports" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub post_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        pub reason: String,
    }
}

table! {
    price = "prices" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub subject: String,
        /// Who is paid.
        pub owner_id: String,
        pub amount: i64,
    }
}

table! {
    /// The most that a user has agreed to pay for a call.
    accepted_price = "accepted_prices" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub subject: String,
        pub amount: i64,
    }
}

table! {
    /// Its id is a user's or a team's.
    account = "accounts" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub balance: i64,
        pub entries: i64,
    }
}

table! {
    /// Credit that is set aside for a call that is running.
    hold = "holds" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub account: String,
        pub amount: i64,
        pub expires_at: DateTimeUtc,
    }
}

table! {
    /// Rows are only ever added.
    ledger = "ledger" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub account: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub number: i64,
        pub kind: String,
        pub amount: i64,
        /// After it.
        pub balance: i64,
        /// The name of the other party.
        pub other: String,
        pub what: String,
        /// The id of a run or a conversation.
        pub reference: String,
        pub created_at: DateTimeUtc,
    }
}
