//! Suspends a stage while a plugin that it needs is unavailable, so that its last results stay.

use anyhow::{Error, Result};

use crate::database::{StateKey, Store};
use crate::plugin_host::registry::PluginUnavailable;

#[derive(Default)]
pub struct Suspension {
    /// The error, and the state in which the failed attempt began.
    cause: Option<(Error, State)>,
}

/// `StateKey::InputsVersion` and `StateKey::ModelsVersion`. A change in any plugin's health or descriptors changes them.
pub type State = (i64, i64);

pub fn read_state(store: &Store) -> Result<State> {
    Ok((store.state().get(StateKey::InputsVersion)?, store.state().get(StateKey::ModelsVersion)?))
}

impl Suspension {
    /// Whether an attempt in `state` would fail as the last one did.
    pub fn applies_to(&self, state: State) -> bool {
        self.cause.as_ref().is_some_and(|(_, failed_state)| *failed_state == state)
    }

    /// Takes the result of an attempt that began in `state`. Any other error than an unavailable plugin is returned.
    pub fn record_result(&mut self, result: Result<()>, state: State) -> Result<()> {
        match result {
            Err(error) if error.is::<PluginUnavailable>() => {
                log::warn!("the annotations stay as they are for now: {error:#}");
                self.cause = Some((error, state));
                Ok(())
            }
            result => result.inspect(|()| self.cause = None),
        }
    }

    pub fn is_active(&self) -> bool {
        self.cause.is_some()
    }

    pub fn take_error(&mut self) -> Option<Error> {
        self.cause.take().map(|(error, _)| error)
    }
}
