//! The bot's tables.

use toolyard_store::apps::{Migration, index, part_of, table};

pub(crate) fn migrations() -> Vec<Migration> {
    let tables = vec![
        table(
            "bot_messages",
            "*id:int owner_id guild?:int channel:int author text folded is_addressed:bool state created_at:time",
        ),
        table("bot_attachments", "*message_id:int *number:int name content?:bytes")
            .foreign_key(&mut part_of("bot_messages", "message_id"))
            .take(),
        table("bot_profiles", "*owner_id notes appearance login"),
        table("bot_characters", "*owner_id *login appearance"),
        table("bot_todos", "*owner_id *number:int text is_done:bool"),
        table("bot_comics", "*id owner_id title source transcript image:bytes is_posted:bool created_at:time"),
    ];
    let indexes = vec![
        index("bot_messages", &["channel", "id"]),
        index("bot_messages", &["owner_id"]),
        index("bot_comics", &["owner_id"]),
    ];
    vec![Migration { tables, indexes }]
}

toolyard_store::table! {
    /// Its ids are Discord's, which rise with time.
    message = "bot_messages" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: i64,
        /// Its author.
        pub owner_id: String,
        pub guild: Option<i64>,
        pub channel: i64,
        pub author: String,
        pub text: String,
        /// In lower case, which SQLite knows only for ASCII.
        pub folded: String,
        pub is_addressed: bool,
        /// `due`, `waiting` for an approval, or `done`.
        pub state: String,
        pub created_at: DateTimeUtc,
    }
}

toolyard_store::table! {
    attachment = "bot_attachments" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub message_id: i64,
        #[sea_orm(primary_key, auto_increment = false)]
        pub number: i64,
        pub name: String,
        /// With none, it was too large, or could not be fetched.
        pub content: Option<Vec<u8>>,
    }
}

toolyard_store::table! {
    profile = "bot_profiles" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        pub notes: String,
        /// In comics.
        pub appearance: String,
        /// On the forge, in lower case.
        pub login: String,
    }
}

toolyard_store::table! {
    /// The look that a comic gave someone who has no profile.
    character = "bot_characters" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub login: String,
        pub appearance: String,
    }
}

toolyard_store::table! {
    todo = "bot_todos" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub owner_id: String,
        #[sea_orm(primary_key, auto_increment = false)]
        pub number: i64,
        pub text: String,
        pub is_done: bool,
    }
}

toolyard_store::table! {
    comic = "bot_comics" {
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub owner_id: String,
        pub title: String,
        /// The pull request's URL.
        pub source: String,
        pub transcript: String,
        pub image: Vec<u8>,
        pub is_posted: bool,
        pub created_at: DateTimeUtc,
    }
}
