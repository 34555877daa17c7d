//! MarrowScript: the compiler, and the runtime through which every model call goes.

mod compiler;
pub mod program;
pub mod reply;
mod runtime;
pub mod semconv;
pub mod wire;

pub use compiler::{Compiled, compile};
pub use runtime::{Arguments, Caller, Channel, Compose, Place, Runtime};
