//! MarrowScript: the compiler, and the runtime through which every model call goes.

mod compiler;
pub mod program;
mod runtime;
mod value_type;

pub use compiler::{Compiled, compile};
pub use runtime::{Arguments, Caller, Channel, Compose, Runtime, SlotInfo};
