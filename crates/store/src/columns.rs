//! Puts values in the form that text columns take.

use sea_orm::sea_query::{ArrayType, ColumnType, Nullable, ValueType, ValueTypeErr};
use sea_orm::{ColIdx, DbErr, QueryResult, TryGetError, TryGetable, Value};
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

/// A value that is kept as JSON text, which keeps the order of its keys on both databases.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Packed<T>(pub T);

impl<T> std::ops::Deref for Packed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Serialize> From<Packed<T>> for Value {
    fn from(packed: Packed<T>) -> Self {
        // A null is refused by the column, so a value that has no JSON is never stored.
        to_json(&packed.0).ok().into()
    }
}

impl<T: DeserializeOwned> TryGetable for Packed<T> {
    fn try_get_by<I: ColIdx>(row: &QueryResult, column: I) -> Result<Self, TryGetError> {
        Ok(Self(from_json(&String::try_get_by(row, column)?)?))
    }
}

impl<T: DeserializeOwned> ValueType for Packed<T> {
    fn try_from(value: Value) -> Result<Self, ValueTypeErr> {
        from_json(&<String as ValueType>::try_from(value)?).map(Self).map_err(|_| ValueTypeErr)
    }

    fn type_name() -> String {
        "Packed".into()
    }

    fn array_type() -> ArrayType {
        ArrayType::String
    }

    fn column_type() -> ColumnType {
        ColumnType::Text
    }
}

impl<T> Nullable for Packed<T> {
    fn null() -> Value {
        Value::String(None)
    }
}
