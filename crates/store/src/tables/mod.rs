//! The rows of each table, as the last migration leaves them.

/// Declares a table's module. Relations are left to the migrations' foreign keys.
#[macro_export]
macro_rules! table {
    ($(#[$note:meta])* $module:ident = $name:tt { $($columns:tt)* }) => {
        $(#[$note])*
        pub(crate) mod $module {
            use sea_orm::entity::prelude::*;
            #[allow(unused_imports)]
            use super::*;

            #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
            #[sea_orm(table_name = $name)]
            pub struct Model { $($columns)* }

            #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}
        }
    };
}

mod accounts;
mod agents;
mod catalogue;
mod market;
mod operations;
mod records;
mod writing;

pub(crate) use accounts::*;
pub(crate) use agents::*;
pub(crate) use catalogue::*;
pub(crate) use market::*;
pub(crate) use operations::*;
pub(crate) use records::*;
pub(crate) use writing::*;
