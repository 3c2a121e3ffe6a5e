//! Linux: namespaces where they are allowed, Landlock where they are not.

pub(super) mod calls;
pub(super) mod connections;
pub(super) mod landlock;
pub(super) mod lookups;
pub(super) mod mounts;
pub(super) mod namespaces;
pub(super) mod orphans;
