//! What can be done to a project. Commands, the page and MCP all call these, and each returns data.

pub(crate) mod accept;
pub(crate) mod add;
pub(crate) mod answers;
pub(crate) mod changes;
pub(crate) mod chores;
pub(crate) mod control;
pub(crate) mod evidence;
pub(crate) mod history;
pub(crate) mod items;
pub(crate) mod keep;
pub(crate) mod offline;
pub(crate) mod reject;
pub(crate) mod start;
pub(crate) mod status;
