//! Broken rules, and the two macros that state a rule.

use std::fmt::Arguments;

use super::checker::Checker;
use crate::error::ErrorKind;

/// The most warnings that one module reports.
pub(super) const MAX_WARNINGS: usize = 20;

/// In place of an instruction, for a fault of the module as a whole.
pub(super) const NOWHERE: usize = usize::MAX;

pub(super) struct Fault {
    pub kind: ErrorKind,
    pub message: String,
    /// The instruction at fault, as a place in `Module::insts`.
    pub at: usize,
}

pub(super) type Check<T = ()> = Result<T, Box<Fault>>;

/// Fails at the current instruction unless the condition holds.
macro_rules! ensure {
    ($checker:ident, $holds:expr, $($message:tt)+) => {{
        let holds: bool = $holds;
        if !holds {
            return Err($checker.fault(format_args!($($message)+)));
        }
    }};
}

/// The same for a rule that only Vulkan has. It may be lowered to a warning, so what follows cannot rely on it.
macro_rules! vulkan {
    ($checker:ident, $holds:expr, $($message:tt)+) => {
        if $checker.vulkan.is_some() {
            let holds: bool = $holds;
            if !holds {
                $checker.vulkan_fault(format_args!($($message)+))?;
            }
        }
    };
}

impl Checker<'_> {
    #[cold]
    #[inline(never)]
    pub(super) fn fault(&self, message: Arguments) -> Box<Fault> {
        Box::new(Fault {
            kind: ErrorKind::Invalid,
            message: message.to_string(),
            at: self.at,
        })
    }

    #[cold]
    #[inline(never)]
    pub(super) fn vulkan_fault(&self, message: Arguments) -> Check {
        let fault = self.fault(format_args!("in Vulkan, {message}"));
        if !self.options.vulkan_rules_warn {
            return Err(fault);
        }
        let mut notes = self.notes.borrow_mut();
        if notes.warnings.len() == MAX_WARNINGS {
            notes.more_warnings = true;
        } else if !notes
            .warnings
            .iter()
            .any(|known| known.message == fault.message)
        {
            notes.warnings.push(*fault);
        }
        Ok(())
    }

    /// Fails if there are more than `limit` of `what`.
    #[inline(always)]
    pub(super) fn within(&self, count: usize, limit: u32, what: &str) -> Check {
        if count <= limit as usize {
            return Ok(());
        }
        let mut fault = self.fault(format_args!("{count} {what} is past the limit of {limit}"));
        fault.kind = ErrorKind::Limit;
        Err(fault)
    }
}
