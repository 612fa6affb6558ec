//! Who sees a record, and whether a model may. A record can only be more closed than its book.

use serde::{Deserialize, Serialize};
use toolyard_app::Platform;
use toolyard_registry::Caller;
use toolyard_store::OWNER_ID;
use toolyard_types::{ErrorKind, Result, Scope};

use crate::{Body, Book, text_of};

/// The fields of a record that restrict it.
pub const ACCESS: &str = "access";
pub const MODEL: &str = "model";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Audience {
    Public,
    #[default]
    Members,
    Curators,
}

impl Audience {
    pub fn as_str(self) -> &'static str {
        ["public", "members", "curators"][self as usize]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Guard {
    pub audience: Audience,
    pub allows_model: bool,
}

impl Guard {
    /// A value that is not understood closes the record.
    pub fn of(body: &Body) -> Self {
        let said = |field| text_of(body.get(field)).to_lowercase();
        let audience = match &*said(ACCESS) {
            "" | "public" => Audience::Public,
            "members" => Audience::Members,
            _ => Audience::Curators,
        };
        Self { audience, allows_model: audience == Audience::Public && matches!(&*said(MODEL), "" | "true" | "yes") }
    }
}

#[derive(Clone, Copy)]
pub struct Reader {
    pub standing: Audience,
    /// What it reads goes to a model, as any tool's output may.
    pub is_model: bool,
}

impl Reader {
    /// Sees no record that is for members or curators only.
    pub const ANYONE: Self = Self { standing: Audience::Public, is_model: false };

    /// A curator's key counts as a member's unless it has the scope `approve`.
    pub async fn of(platform: &Platform, caller: &Caller, book: &Book) -> Result<Self> {
        let mut standing = Audience::Public;
        if !caller.user.is_empty() {
            let viewer = platform.viewer(caller).await?;
            let has_keeper = |owners: &[String]| owners.iter().any(|owner| owner == book.keeper());
            if caller.has(Scope::Approve) && (caller.has(Scope::Admin) || has_keeper(&viewer.managed)) {
                standing = Audience::Curators;
            } else if caller.user == OWNER_ID || caller.has(Scope::Admin) || has_keeper(&viewer.owners) {
                standing = Audience::Members;
            }
        }
        Ok(Self { standing, is_model: false })
    }

    #[must_use]
    pub fn for_model(self) -> Self {
        Self { is_model: true, ..self }
    }

    pub fn opens(self, book: &Book) -> bool {
        self.sees(Guard { audience: book.settings.audience, allows_model: book.settings.allows_model })
    }

    pub fn sees(self, guard: Guard) -> bool {
        self.standing >= guard.audience && (guard.allows_model || !self.is_model)
    }

    pub fn is_curator(self) -> bool {
        self.standing == Audience::Curators
    }

    pub fn need_curator(self) -> Result<()> {
        let error = || {
            ErrorKind::Denied
                .error("only a curator may do that")
                .hint("sign in as one, or use a curator's key that has the scope `approve`")
        };
        self.is_curator().then_some(()).ok_or_else(error)
    }
}
