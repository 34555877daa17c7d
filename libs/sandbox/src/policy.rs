//! All that one confined process may touch. What is not listed is out of its reach.

use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// How commands are confined.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Mechanism {
    Namespaces,
    Landlock,
    Seatbelt,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Policy {
    pub(crate) mechanism: Mechanism,
    pub(crate) places: Vec<Place>,
    /// What stays out of reach, although it lies in a place that is readable.
    pub(crate) covered: Vec<PathBuf>,
    pub(crate) network: Network,
    /// Where the command starts, by its own view.
    pub(crate) folder: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Network {
    Open,
    /// It is cut where the system can do that.
    Unwanted,
    Forbidden,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Place {
    /// A canonical path.
    pub(crate) source: PathBuf,
    /// Where the command finds it. Only namespaces can make that another path.
    pub(crate) at: PathBuf,
    pub(crate) access: Access,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Access {
    Read,
    Write,
    /// Another name for what the command finds at the source's path.
    Link,
    /// Writes go to `upper`, and the source stays as it is. `between` lies over the source, and is only read.
    Layered {
        upper: PathBuf,
        work: PathBuf,
        between: Option<PathBuf>,
    },
}

/// Every back end lets a command use these.
pub(crate) const DEVICES: [&str; 6] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
];

impl Place {
    /// `None` if there is no such path.
    pub(crate) fn new(source: &Path, at: &Path, access: Access) -> Option<Self> {
        Some(Self {
            source: source.canonicalize().ok()?,
            at: at.into(),
            access,
        })
    }

    /// Under the name that it is given, and also where that leads.
    pub(crate) fn in_situ(path: &Path, access: Access) -> Vec<Self> {
        let Some(named) = Self::new(path, path, access) else {
            return Vec::new();
        };
        let real = Self {
            at: named.source.clone(),
            ..named.clone()
        };
        if real.at == named.at {
            vec![real]
        } else {
            vec![real, named]
        }
    }
}

impl Policy {
    /// The innermost place that holds the path decides.
    pub(crate) fn place_of(&self, path: &Path) -> Option<&Place> {
        self.places
            .iter()
            .filter(|place| path.starts_with(&place.at))
            .max_by_key(|place| place.at.components().count())
    }
}
