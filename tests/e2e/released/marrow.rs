use super::any;
use smallcode_marrow as released;
use smallcode_marrow::program;
use smallcode_marrow::reply;
use smallcode_marrow::semconv;
use smallcode_marrow::wire;
use smallcode_protocol::attempt;
use smallcode_protocol::event;
use std::fmt::Debug;
use std::fmt::Display;
use std::hash::Hash;
use std::time::Duration;

async fn program() {
    let _: Vec<program::Model> = any::<program::Program>().models;
    let _: Vec<program::Router> = any::<program::Program>().routers;
    let _: Vec<program::Prompt> = any::<program::Program>().prompts;
    let _: Vec<program::Listed> = any::<program::Program>().listing;
    let _: Option<&program::Prompt> = program::Program::prompt(any::<&program::Program>(), any::<&str>());
    let _: Option<&program::Model> = program::Program::model(any::<&program::Program>(), any::<&str>());
    let _: Option<usize> = program::Program::task_router(any::<&program::Program>());
    implements!(program::Program: Clone + Debug + Default + Send + Sync);
    let _: String = any::<program::Listed>().file;
    let _: String = any::<program::Listed>().text;
    implements!(program::Listed: Clone + Debug + Send + Sync);
    match any::<program::Way>() {
        program::Way::Native | program::Way::Schema | program::Way::Blocks => {}
    }
    let _: &'static str = program::Way::name(any::<program::Way>());
    let _: Option<program::Way> = program::Way::lower(any::<program::Way>());
    implements!(program::Way: Clone + Copy + Debug + Ord + PartialEq + Send + Sync);
    let _ = program::Model {
        label: any::<String>(),
        endpoint: any::<Option<String>>(),
        name: any::<Option<String>>(),
        api_key: any::<Option<wire::Key>>(),
        command: any::<Option<String>>(),
        context_window: any::<Option<usize>>(),
        max_output: any::<Option<usize>>(),
        temperature: any::<Option<f64>>(),
        slots: any::<Option<usize>>(),
        tools: any::<Option<program::Way>>(),
    };
    implements!(program::Model: Clone + Debug + Default + Send + Sync);
    let _: String = any::<program::Router>().name;
    let _: Vec<program::Tier> = any::<program::Router>().tiers;
    let _: Option<String> = any::<program::Router>().fallback;
    let _: usize = program::Router::tier_for(any::<&program::Router>(), any::<f64>());
    implements!(program::Router: Clone + Debug + Default + Send + Sync);
    let _: String = any::<program::Tier>().name;
    let _: String = any::<program::Tier>().model;
    implements!(program::Tier: Clone + Debug + Send + Sync);
    let _ = program::Target::Model(any::<String>());
    let _ = program::Target::Tier { router: any::<usize>(), tier: any::<usize>() };
    match any::<program::Target>() {
        program::Target::Any | program::Target::Model(..) | program::Target::Tier { .. } => {}
    }
    implements!(program::Target: Clone + Debug + Default + Hash + Ord + PartialEq + Send + Sync);
    let _: String = any::<program::Prompt>().name;
    let _: Vec<(String, program::Type)> = any::<program::Prompt>().parameters;
    let _: Option<String> = any::<program::Prompt>().model;
    let _: String = program::Prompt::render(any::<&program::Prompt>(), any::<&released::Arguments>());
    implements!(program::Prompt: Clone + Debug + Default + Send + Sync);
    let _ = program::Type::List(any::<Box<program::Type>>());
    let _ = program::Type::Object(any::<Vec<(String, program::Type)>>());
    match any::<program::Type>() {
        program::Type::String
        | program::Type::Int
        | program::Type::Uint
        | program::Type::Float
        | program::Type::Bool
        | program::Type::Json
        | program::Type::ToolCalls
        | program::Type::List(..)
        | program::Type::Object(..) => {}
    }
    let _: Result<serde_json::Value, String> = program::Type::read(any::<&program::Type>(), any::<&str>());
    implements!(program::Type: Clone + Debug + Default + PartialEq + Send + Sync);
}

async fn reply() {
    let _: reply::Reading = reply::read_blocks(any::<&wire::Reply>(), any::<&[String]>(), any::<bool>());
    let _: Vec<String> = reply::unfenced(any::<&str>());
    let _ =
        reply::Reading { calls: any::<Vec<attempt::Call>>(), prose: any::<String>(), problems: any::<Vec<String>>() };
    implements!(reply::Reading: Debug + Default + Send + Sync);
    let _: reply::Reading = reply::read_calls(any::<&wire::Reply>());
}

async fn semconv() {
    let _: &str = semconv::OPERATION;
    let _: &str = semconv::PROVIDER;
    let _: &str = semconv::MODEL;
    let _: &str = semconv::TOKEN_TYPE;
    let _: &str = semconv::ERROR_TYPE;
    let _: &str = semconv::TOKEN_USAGE;
    let _: &str = semconv::OPERATION_DURATION;
    let _: &str = semconv::TIME_TO_FIRST_CHUNK;
    let _: tracing::Span = semconv::run(any::<&str>());
    let _: tracing::Span = semconv::task(any::<&tracing::Span>(), any::<&str>());
    let _: tracing::Span = semconv::attempt(any::<&tracing::Span>(), any::<&str>(), any::<u32>());
    let _: tracing::Span = semconv::tool(any::<&str>(), any::<&str>());
    let _: tracing::Span = semconv::retrieval(any::<&str>());
    let _: tracing::Span = semconv::check(any::<&tracing::Span>(), any::<&str>());
    let _: tracing::Span = semconv::landing(any::<&tracing::Span>());
    semconv::end(any::<&tracing::Span>());
    semconv::failed(any::<&tracing::Span>(), any::<&str>());
    semconv::happened(any::<&tracing::Span>(), any::<&'static str>(), any::<String>());
    let _: String = semconv::traceparent(any::<&tracing::Span>());
}

async fn wire() {
    let _: Result<String, String> = wire::base_url(any::<&str>());
    let _: String = wire::server_name(any::<&str>());
    let _: String = any::<wire::Offer>().name;
    let _: Option<usize> = any::<wire::Offer>().window;
    let _: Option<bool> = any::<wire::Offer>().tools;
    let _: Option<u64> = any::<wire::Offer>().parameters;
    implements!(wire::Offer: Clone + Debug + Default + PartialEq + Send + Sync);
    let _ = wire::Survey {
        kind: any::<&'static str>(),
        api: any::<wire::Api>(),
        slots: any::<Option<usize>>(),
        offers: any::<Vec<wire::Offer>>(),
    };
    let _: Option<wire::Offer> = wire::Survey::find(any::<&wire::Survey>(), any::<&str>());
    let _: Option<wire::Offer> = wire::Survey::best(any::<&wire::Survey>());
    implements!(wire::Survey: Clone + Debug + Send + Sync);
    let _: Result<wire::Survey, wire::Failure> = wire::survey(any::<&str>(), any::<Option<&wire::Key>>()).await;
    let _ = wire::Failure::Unreachable(any::<String>());
    let _ = wire::Failure::Broken(any::<String>());
    let _ = wire::Failure::Busy { why: any::<String>(), retry_after: any::<Option<Duration>>() };
    let _ = wire::Failure::Refused(any::<String>());
    let _ = wire::Failure::Rejected(any::<String>());
    let _ = wire::Failure::TimedOut { had_begun: any::<bool>() };
    let _ = wire::Failure::Spent(any::<String>());
    let _ = wire::Failure::Invalid(any::<String>());
    let _ = wire::Failure::Away(any::<String>());
    match any::<wire::Failure>() {
        wire::Failure::Unreachable(..)
        | wire::Failure::Broken(..)
        | wire::Failure::Busy { .. }
        | wire::Failure::Refused(..)
        | wire::Failure::Rejected(..)
        | wire::Failure::Overflow
        | wire::Failure::NoTools
        | wire::Failure::TimedOut { .. }
        | wire::Failure::Spent(..)
        | wire::Failure::Invalid(..)
        | wire::Failure::Away(..)
        | wire::Failure::Interrupted => {}
    }
    let _: &'static str = wire::Failure::kind(any::<&wire::Failure>());
    implements!(wire::Failure: Clone + Debug + Display + PartialEq + Send + Sync);
    match any::<wire::Api>() {
        wire::Api::Compatible | wire::Api::Ollama | wire::Api::Anthropic | wire::Api::OpenAi | wire::Api::DeepSeek => {}
    }
    let _: &'static str = wire::Api::provider(any::<wire::Api>());
    implements!(wire::Api: Clone + Copy + Debug + PartialEq + Send + Sync);
    let _: wire::Key = wire::Key::new(any::<String>());
    implements!(wire::Key: Clone + Debug + Send + Sync);
    let _ = wire::Endpoint {
        api: any::<wire::Api>(),
        base: any::<String>(),
        key: any::<Option<wire::Key>>(),
        model: any::<String>(),
        window: any::<usize>(),
        max_output: any::<Option<usize>>(),
        temperature: any::<Option<f64>>(),
        way: any::<program::Way>(),
    };
    implements!(wire::Endpoint: Clone + Debug + Send + Sync);
    let _: String = any::<wire::Chat>().system;
    let _: Vec<attempt::Message> = any::<wire::Chat>().messages;
    let _: usize = any::<wire::Chat>().max_output;
    let _: f64 = any::<wire::Chat>().temperature;
    let _: Option<u32> = any::<wire::Chat>().seed;
    let _: Option<Duration> = any::<wire::Chat>().timeout;
    let _: usize = wire::Chat::tokens(any::<&wire::Chat>());
    implements!(wire::Chat: Clone + Debug + Default + Send + Sync);
    let _: String = any::<wire::Reply>().text;
    let _: Vec<wire::RawCall> = any::<wire::Reply>().calls;
    let _: Vec<serde_json::Value> = any::<wire::Reply>().thinking;
    let _: Option<String> = any::<wire::Reply>().finish;
    let _: event::Usage = any::<wire::Reply>().usage;
    let _: Duration = any::<wire::Reply>().took;
    implements!(wire::Reply: Clone + Debug + Default + Send + Sync);
    let _ = wire::RawCall { name: any::<String>(), arguments: any::<String>() };
    implements!(wire::RawCall: Clone + Debug + Default + Send + Sync);
}

async fn root(
    _: impl released::Channel,
    argument_1: impl Fn(event::ModelCall) + Send + Sync + 'static,
    argument_2: &mut impl released::Channel,
) {
    let _ = released::Compiled { program: any::<program::Program>(), warnings: any::<Vec<String>>() };
    implements!(released::Compiled: Debug + Send + Sync);
    let _: Result<released::Compiled, String> =
        released::compile(any::<&str>(), any::<&str>(), any::<&dyn Fn(&str) -> Option<String>>());
    let _: &[(&str, serde_json::Value)] = any::<&released::Arguments>();
    let _ = released::Caller { task: any::<Option<String>>(), attempt: any::<u32>() };
    implements!(released::Caller: Clone + Debug + Default + Send + Sync);
    let _: &&mut (dyn FnMut(&wire::Endpoint) -> Result<wire::Chat, wire::Failure> + Send) = any::<&released::Compose>();
    let _ = released::Place { slot: any::<usize>(), waited: any::<Duration>() };
    implements!(released::Place: Clone + Copy + Debug + Default + Send + Sync);
    let _: program::Program = any::<released::Runtime>().program;
    let _: Result<wire::Chat, wire::Failure> =
        released::Runtime::chat(any::<&released::Runtime>(), any::<&str>(), any::<&wire::Endpoint>());
    let _: Result<wire::Reply, wire::Failure> = released::Runtime::request(
        any::<&released::Runtime>(),
        any::<&wire::Endpoint>(),
        any::<wire::Chat>(),
        any::<&released::Caller>(),
        any::<released::Place>(),
    )
    .await;
    let _: released::Runtime =
        released::Runtime::new(any::<program::Program>(), any::<Duration>(), any::<bool>(), argument_1);
    let _: Result<serde_json::Value, wire::Failure> = released::Runtime::ask(
        any::<&released::Runtime>(),
        any::<&str>(),
        any::<&released::Arguments>(),
        any::<&program::Target>(),
        argument_2,
    )
    .await;
    implements!(released::Runtime: Send + Sync);
}
