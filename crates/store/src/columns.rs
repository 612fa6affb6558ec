//! Puts values in the form that text columns take.

use sea_orm::DbErr;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// PostgreSQL cannot keep a NUL in text.
pub(crate) fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String, DbErr> {
    serde_json::to_string(value).map_err(|fault| DbErr::Json(fault.to_string()))
}

pub(crate) fn from_json<T: DeserializeOwned>(json: &str) -> Result<T, DbErr> {
    serde_json::from_str(json).map_err(|fault| DbErr::Json(fault.to_string()))
}
