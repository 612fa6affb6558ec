//! The tables of agents. A `definition`, `memo`, `content` or `report` is JSON that only the agent crate reads.

table! {
    agent = "agents" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub uid: String,
        pub definition: String,
        /// The collection that has its own tools and grants.
        pub collection_id: Option<String>,
        pub is_public: bool,
        pub created_at: DateTimeUtc,
    }
}

table! {
    conversation = "conversations" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        /// Empty if it is with no defined agent.
        pub agent_id: String,
        /// What its client calls it.
        pub name: Option<String>,
        pub title: String,
        pub state: String,
        pub memo: String,
        /// The run that last wrote to it.
        pub writer: String,
        pub length: i64,
        pub created_at: DateTimeUtc,
        pub updated_at: DateTimeUtc,
    }
}

table! {
    message = "messages" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub conversation_id: String,
        /// From 0.
        #[sea_orm(primary_key, auto_increment = false)]
        pub number: i64,
        pub content: String,
        pub created_at: DateTimeUtc,
    }
}

table! {
    memory = "memories" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub agent_id: String,
        pub text: String,
        pub created_at: DateTimeUtc,
    }
}

table! {
    schedule = "schedules" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub agent_id: String,
        pub definition: String,
        pub next_at: DateTimeUtc,
        pub last_error: Option<String>,
    }
}

table! {
    /// What one user spent on one model, in one day in UTC.
    model_usage = "model_usage" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub day: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub model: String,
        pub requests: i64,
        pub input_tokens: i64,
        pub output_tokens: i64,
        pub nanodollars: i64,
        pub is_priced: bool,
    }
}

table! {
    /// Triggers refuse every change to a row.
    decision = "decisions" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub agent_id: String,
        pub conversation_id: String,
        pub kind: String,
        pub reasoning: String,
        pub context: String,
        pub outcome: String,
        pub created_at: DateTimeUtc,
    }
}

table! {
    rating = "ratings" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub decision_id: String,
        pub is_good: bool,
        pub note: Option<String>,
    }
}

table! {
    /// Those whose decisions this transaction may delete.
    decision_release = "decision_releases" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
    }
}

table! {
    scenario = "scenarios" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub collection_id: String,
        pub definition: String,
        /// Its score, and what it counts toward.
        pub standing: String,
        /// A hash of the versions that it last ran with. Empty if it never has.
        pub versions: String,
        pub created_at: DateTimeUtc,
    }
}

table! {
    scenario_run = "scenario_runs" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub scenario_id: String,
        pub report: String,
    }
}
