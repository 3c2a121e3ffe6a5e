//! Landlock: deny writes, connections and signals, as far as this kernel can.

use std::io;
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, RulesetStatus, Scope, path_beneath_rules,
};

use crate::confine::Promises;

/// The newest set of rights that this code was tested with. Older kernels enforce a part of it.
const TESTED: ABI = ABI::V10;

pub(crate) fn probe() -> io::Result<Promises> {
    let has = |ask: fn(Ruleset) -> Result<Ruleset, RulesetError>| {
        ask(Ruleset::default().set_compatibility(CompatLevel::HardRequirement)).is_ok()
    };
    // Before truncation could be denied, a hook could still empty a real file.
    if !has(|rules| rules.handle_access(AccessFs::Truncate)) {
        return Err(io::Error::other("it needs Linux 6.2 with Landlock enabled"));
    }
    Ok(Promises {
        real_files_unwritable: true,
        no_tcp: has(|rules| rules.handle_access(AccessNet::ConnectTcp)),
        no_udp: has(|rules| rules.handle_access(AccessNet::ConnectSendUdp)),
        no_sockets: has(|rules| rules.handle_access(AccessFs::ResolveUnix)),
        no_signals: has(|rules| rules.scope(Scope::Signal)),
        nothing_outlives: true,
        ..Promises::default()
    })
}

/// Confines this process, and all that it starts, to writing below `writable`.
pub(crate) fn restrict(writable: &Path, port: u16) -> io::Result<()> {
    let writes = AccessFs::from_write(TESTED) | AccessFs::ResolveUnix;
    let apply = || {
        Ruleset::default()
            .handle_access(writes)?
            .handle_access(AccessNet::from_all(TESTED))?
            .scope(Scope::from_all(TESTED))?
            .create()?
            .add_rules(path_beneath_rules([writable], writes))?
            .add_rules(path_beneath_rules(["/dev/null", "/dev/zero", "/dev/full"], writes))?
            .add_rules(
                (port != 0)
                    .then(|| Ok::<_, RulesetError>(NetPort::new(port, AccessNet::BindTcp | AccessNet::ConnectTcp))),
            )?
            .restrict_self()
    };
    match apply().map_err(io::Error::other)?.ruleset {
        RulesetStatus::NotEnforced => Err(io::Error::other("Landlock was not enforced")),
        RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced => Ok(()),
    }
}
