use super::any;
use serde::Serialize;
use smallcode_protocol::contain;
use smallcode_protocol::event;
use smallcode_protocol::fence;
use smallcode_protocol::graph;
use smallcode_protocol::layout;
use smallcode_protocol::naming;
use smallcode_protocol::redact;
use smallcode_protocol::small;
use smallcode_protocol::text;
use smallcode_protocol::typed;
use smallcode_protocol::wording;
use smallcode_protocol::yaml;
use std::borrow::Cow;
use std::fmt::Debug;
use std::fmt::Display;
use std::ops::Range;
use std::path::Path;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

async fn contain(argument_0: impl FnOnce() -> u8) {
    let _: Option<u8> = contain::contained(argument_0);
}

async fn fence() {
    let _: Result<fence::Pattern, String> = fence::Pattern::new(any::<&str>());
    let _: Option<&str> = fence::Pattern::literal(any::<&fence::Pattern>());
    let _: bool = fence::Pattern::covers(any::<&fence::Pattern>(), any::<&str>());
    let _: bool = fence::Pattern::overlaps(any::<&fence::Pattern>(), any::<&fence::Pattern>());
    implements!(fence::Pattern: Clone + Debug + Send + Sync);
    let _: Result<Vec<fence::Pattern>, String> = fence::patterns(any::<&[String]>());
    let _: Result<fence::Fence, String> =
        fence::Fence::new(any::<&graph::Task>(), any::<&small::Mandate>(), any::<&str>());
    let _: Option<&'static str> = fence::Fence::objection(any::<&fence::Fence>(), any::<&str>(), any::<bool>());
    implements!(fence::Fence: Debug + Send + Sync);
    let _: bool = fence::is_test(any::<&str>());
    let _: bool = fence::configures_tests(any::<&str>());
}

async fn graph(argument_0: impl Fn(usize) -> u64) {
    let _ = graph::Mistake { line: any::<usize>(), message: any::<String>() };
    implements!(graph::Mistake: Clone + Debug + Ord + PartialEq + Send + Sync);
    implements!(graph::Mistakes: Debug + Display + Send + Sync);
    let _: &str = graph::SCHEMA;
    let _: String = any::<graph::Graph>().name;
    let _: Option<String> = any::<graph::Graph>().intent;
    let _: Vec<String> = any::<graph::Graph>().setup;
    let _: Vec<String> = any::<graph::Graph>().check;
    let _: Vec<String> = any::<graph::Graph>().cache;
    let _: graph::Sandbox = any::<graph::Graph>().sandbox;
    let _: Duration = any::<graph::Graph>().timeout;
    let _: Vec<Arc<graph::Task>> = any::<graph::Graph>().tasks;
    let _: Vec<Vec<usize>> = any::<graph::Graph>().needs;
    let _: Vec<graph::Mistake> = any::<graph::Graph>().warnings;
    let _: Vec<Vec<usize>> = graph::Graph::dependents(any::<&graph::Graph>());
    let _: Vec<usize> = graph::Graph::order(any::<&graph::Graph>());
    let _: Vec<u64> = graph::Graph::remaining(any::<&graph::Graph>(), argument_0);
    let _: Vec<bool> = graph::Graph::select(any::<&graph::Graph>(), any::<&[usize]>());
    let _: Result<graph::Graph, graph::Mistakes> = graph::Graph::parse(any::<&str>(), any::<&str>());
    let _: String = graph::Graph::branch(any::<&graph::Graph>());
    let _: Option<usize> = graph::Graph::position(any::<&graph::Graph>(), any::<&str>());
    let _: Vec<event::Card> = graph::Graph::cards(any::<&graph::Graph>());
    implements!(graph::Graph: Clone + Debug + Default + Send + Sync);
    let _ = graph::Sandbox { network: any::<bool>(), writable: any::<Vec<String>>(), env: any::<Vec<String>>() };
    implements!(graph::Sandbox: Clone + Debug + Default + Send + Sync);
    let _ = graph::Task {
        id: any::<String>(),
        title: any::<String>(),
        description: any::<Option<String>>(),
        steps: any::<Vec<String>>(),
        acceptance: any::<Vec<String>>(),
        dependencies: any::<Vec<String>>(),
        files: any::<Option<Vec<String>>>(),
        protect: any::<Vec<String>>(),
        verify: any::<Vec<String>>(),
        run: any::<Vec<String>>(),
        model: any::<Option<String>>(),
        tier: any::<Option<String>>(),
        skill: any::<Option<String>>(),
        exclusive: any::<Vec<String>>(),
        race: any::<Option<u32>>(),
        attempts: any::<u32>(),
        timeout: any::<Duration>(),
        recheck: any::<bool>(),
        status: any::<small::Status>(),
    };
    let _: String = graph::Task::fingerprint(any::<&graph::Task>());
    let _: bool = graph::Task::needs_model(any::<&graph::Task>());
    let _: bool = graph::Task::brainstorms(any::<&graph::Task>());
    let _: bool = graph::Task::debugs(any::<&graph::Task>());
    let _: Option<String> = graph::Task::reproduction_script(any::<&graph::Task>());
    let _: Vec<String> = graph::Task::checks(any::<&graph::Task>());
    implements!(graph::Task: Clone + Debug + Default + Send + Serialize + Sync);
}

async fn layout(argument_0: impl Into<PathBuf>) {
    let _ = layout::Layout { root: any::<PathBuf>() };
    let _: layout::Layout = layout::Layout::new(argument_0);
    let _: PathBuf = layout::Layout::small(any::<&layout::Layout>());
    let _: PathBuf = layout::Layout::artifact(any::<&layout::Layout>(), any::<small::Artifact>());
    let _: PathBuf = layout::Layout::cache(any::<&layout::Layout>());
    let _: std::io::Result<PathBuf> = layout::Layout::create_cache(any::<&layout::Layout>());
    let _: PathBuf = layout::Layout::logs(any::<&layout::Layout>(), any::<&str>());
    let _: PathBuf = layout::Layout::transcript(any::<&layout::Layout>(), any::<&str>(), any::<u32>());
    let _: PathBuf = layout::Layout::best_diff(any::<&layout::Layout>(), any::<&str>());
    let _: PathBuf = layout::Layout::memory(any::<&layout::Layout>());
    let _: PathBuf = layout::Layout::skills(any::<&layout::Layout>());
    let _: std::io::Result<()> = layout::Layout::replace(any::<&layout::Layout>(), any::<&Path>(), any::<&[u8]>());
    implements!(layout::Layout: Clone + Debug + Send + Sync);
    let _: Option<PathBuf> = layout::home();
    let _: Option<PathBuf> = layout::user_cache();
    let _: Option<PathBuf> = layout::user_config();
    let _: std::io::Result<Option<u8>> = layout::if_found(any::<std::io::Result<u8>>());
}

async fn naming(argument_0: impl AsRef<[u8]>) {
    let _: String = naming::digest(argument_0);
    let _: String = naming::slug(any::<&str>());
}

async fn redact() {
    let _: &str = redact::MARK;
    let _: bool = redact::is_secret_name(any::<&str>());
    redact::also_hide(any::<&str>());
    let _: String = redact::redact_stated(any::<&str>());
    let _: Cow<str> = redact::redact(any::<&str>());
    redact::redact_within(any::<&mut serde_json::Value>());
}

async fn small(argument_0: impl Into<String>) {
    let _: Option<jiff::Timestamp> = small::entry::parse_timestamp(any::<&str>());
    let _: String = small::entry::format_timestamp(any::<jiff::Timestamp>());
    let _: serde_json::Value = small::entry::encode(any::<&event::Stamped>(), any::<&str>());
    let _: Result<Option<event::Stamped>, yaml::Error> = small::entry::decode(any::<&yaml::Node>());
    let _: (&[u8], &[u8]) = small::entry::split_torn(any::<&[u8]>());
    let _: std::io::Result<()> =
        small::entry::read_events(any::<&layout::Layout>(), any::<&mut dyn FnMut(event::Stamped)>());
    let _: String = small::acceptable(any::<&str>(), any::<small::Artifact>());
    let _ = small::Problem { file: any::<String>(), line: any::<Option<usize>>(), message: any::<String>() };
    let _: small::Problem = small::Problem::new(any::<&str>(), any::<Option<usize>>(), argument_0);
    implements!(small::Problem: Debug + Display + Send + Sync);
    let _ = small::Verdict::Invalid(any::<Vec<small::Problem>>());
    let _ = small::Verdict::Unreadable(any::<small::Problem>());
    match any::<small::Verdict>() {
        small::Verdict::Valid | small::Verdict::Invalid(..) | small::Verdict::Unreadable(..) => {}
    }
    let _: u8 = small::Verdict::exit_code(any::<&small::Verdict>());
    implements!(small::Verdict: Debug + Send + Sync);
    let _: Vec<small::Problem> = small::check_artifact(any::<small::Artifact>(), any::<&yaml::Node>(), any::<bool>());
    let _: small::Verdict = small::verify(any::<&layout::Layout>(), any::<bool>());
    match any::<small::Artifact>() {
        small::Artifact::Intent
        | small::Artifact::Constraints
        | small::Artifact::Plan
        | small::Artifact::Progress
        | small::Artifact::Handoff
        | small::Artifact::Workspace => {}
    }
    let _: [small::Artifact; 6] = small::Artifact::ALL;
    let _: &'static str = small::Artifact::file_name(any::<small::Artifact>());
    let _: &'static str = small::Artifact::header(any::<small::Artifact>());
    implements!(small::Artifact: Clone + Copy + Debug + PartialEq + Send + Sync);
    let _: Result<yaml::Node, yaml::Error> = small::parse(any::<&str>());
    match any::<small::Status>() {
        small::Status::Pending
        | small::Status::InProgress
        | small::Status::Completed
        | small::Status::Blocked
        | small::Status::Cancelled => {}
    }
    let _: [&str; 5] = small::Status::NAMES;
    let _: &'static str = small::Status::name(any::<small::Status>());
    let _: Option<small::Status> = small::Status::parse(any::<&str>());
    implements!(small::Status: Clone + Copy + Debug + Default + PartialEq + Send + Serialize + Sync);
    let _: String = small::replay_id(any::<&str>(), any::<&str>(), any::<&str>());
    let _ = small::Mandate {
        intent: any::<String>(),
        include: any::<Vec<String>>(),
        exclude: any::<Vec<String>>(),
        success_criteria: any::<Vec<String>>(),
        rules: any::<Vec<String>>(),
    };
    let _: small::Mandate = small::Mandate::new(any::<&yaml::Node>(), any::<&yaml::Node>());
    implements!(small::Mandate: Clone + Debug + Default + Send + Serialize + Sync);
}

async fn text() {
    let _: String = text::printable(any::<&str>());
    let _: String = text::one_line(any::<&str>(), any::<usize>());
    let _: String = text::clip(any::<&str>(), any::<usize>());
    let _: String = text::last_lines(any::<&str>(), any::<usize>());
}

async fn typed() {
    let _: std::io::Result<String> = typed::read_typed(any::<&Path>());
    let _: Option<bool> = typed::parse_flag(any::<&str>());
    let _: Option<Duration> = typed::parse_duration(any::<&str>());
}

async fn wording(argument_0: impl IntoIterator<Item = &'static str>, argument_1: &[impl AsRef<str>]) {
    let _: String = wording::did_you_mean(any::<&str>(), argument_0);
    let _: String = wording::shell_word(any::<&str>());
    let _: String = wording::counted(any::<usize>(), any::<&str>());
    let _: String = wording::some_of(argument_1, any::<usize>());
}

async fn yaml() {
    let _ = yaml::Error { line: any::<usize>(), problem: any::<String>() };
    implements!(yaml::Error: Debug + Display + Send + Sync);
    let _: Result<(yaml::Node, Option<usize>), yaml::Error> = yaml::parse(any::<&str>());
    let _: Result<yaml::Node, yaml::Error> =
        yaml::parse_streaming(any::<&str>(), any::<&str>(), any::<&mut dyn FnMut(yaml::Node)>());
    match any::<yaml::Type>() {
        yaml::Type::String | yaml::Type::Null | yaml::Type::Bool | yaml::Type::Number | yaml::Type::Date => {}
    }
    implements!(yaml::Type: Clone + Copy + Debug + PartialEq + Send + Sync);
    let _ = yaml::Node {
        line: any::<usize>(),
        column: any::<usize>(),
        span: any::<Range<usize>>(),
        kind: any::<yaml::Kind>(),
    };
    let _: Option<&str> = yaml::Node::text(any::<&yaml::Node>());
    let _: Option<&str> = yaml::Node::string(any::<&yaml::Node>());
    let _: bool = yaml::Node::is_null(any::<&yaml::Node>());
    let _: bool = yaml::Node::is_flow(any::<&yaml::Node>());
    let _: Option<&[yaml::Node]> = yaml::Node::items(any::<&yaml::Node>());
    let _: Option<&[(yaml::Node, yaml::Node)]> = yaml::Node::pairs(any::<&yaml::Node>());
    let _: Option<&yaml::Node> = yaml::Node::get(any::<&yaml::Node>(), any::<&str>());
    let _: Option<&str> = yaml::Node::text_of(any::<&yaml::Node>(), any::<&str>());
    let _: &[yaml::Node] = yaml::Node::items_of(any::<&yaml::Node>(), any::<&str>());
    let _: Vec<String> = yaml::Node::texts_of(any::<&yaml::Node>(), any::<&str>());
    let _: serde_json::Value = yaml::Node::to_json(any::<&yaml::Node>());
    implements!(yaml::Node: Clone + Debug + Send + Sync);
    let _ = yaml::Kind::Scalar(any::<String>(), any::<yaml::Type>());
    let _ = yaml::Kind::List { items: any::<Vec<yaml::Node>>(), flow: any::<bool>() };
    let _ = yaml::Kind::Map { pairs: any::<Vec<(yaml::Node, yaml::Node)>>(), flow: any::<bool>() };
    match any::<yaml::Kind>() {
        yaml::Kind::Scalar(..) | yaml::Kind::List { .. } | yaml::Kind::Map { .. } => {}
    }
    implements!(yaml::Kind: Clone + Debug + Send + Sync);
    let _: String = yaml::flow(any::<&serde_json::Value>());
}
