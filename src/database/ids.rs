//! A newtype for each table's row id.

use std::fmt;

use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlResult, ValueRef};
use serde::{Deserialize, Serialize};

macro_rules! define_ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub i64);

        impl ToSql for $name {
            fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
                self.0.to_sql(assign)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    )*};
}

define_ids! {
    /// A path in the library. The views call it `photo_id`.
    FileId,
    /// Decoded pixel content. Copies of a file share one.
    PictureId,
    ConceptId,
    KeywordNodeId,
    MergeId,
    FaceId,
    PersonId,
    /// The id of the first picture that a stack had.
    StackId,
    /// One version of a descriptor.
    DescriptorId,
}
