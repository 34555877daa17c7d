use super::any;
use serde::Serialize;
use smallcode_protocol::answer;
use smallcode_protocol::attempt;
use smallcode_protocol::board;
use smallcode_protocol::event;
use smallcode_protocol::graph;
use smallcode_protocol::small;
use std::collections::BTreeMap;
use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

async fn answer() {
    let _ = answer::Meaning::Choice { number: any::<usize>() };
    match any::<answer::Meaning>() {
        answer::Meaning::Choice { .. } | answer::Meaning::Refusal | answer::Meaning::Hint => {}
    }
    let _: answer::Meaning = answer::Meaning::of(any::<&str>(), any::<Option<&event::Question>>());
    implements!(answer::Meaning: Clone + Copy + Debug + PartialEq + Send + Serialize + Sync);
    let _: Option<usize> = answer::chosen_number(any::<&str>());
}

async fn attempt(argument_0: impl Into<String>, argument_1: impl Into<String>) {
    let _ = attempt::Request {
        task: any::<Arc<graph::Task>>(),
        attempt: any::<u32>(),
        stage: any::<event::Stage>(),
        base: any::<String>(),
        failures: any::<u32>(),
        racer: any::<u32>(),
        priority: any::<u64>(),
        landed_before: any::<bool>(),
        notes: any::<attempt::Notes>(),
    };
    implements!(attempt::Request: Clone + Debug + Send + Serialize + Sync);
    let _ = attempt::Notes {
        advice: any::<board::Advice>(),
        dependencies: any::<Vec<String>>(),
        last_failure: any::<Option<String>>(),
        earlier_diff: any::<Option<String>>(),
        also_verify: any::<Vec<Vec<String>>>(),
        carried: any::<Option<attempt::Carried>>(),
    };
    implements!(attempt::Notes: Clone + Debug + Default + Send + Serialize + Sync);
    let _ = attempt::Carried {
        base: any::<String>(),
        commit: any::<Option<String>>(),
        history: any::<Vec<attempt::Message>>(),
    };
    implements!(attempt::Carried: Clone + Debug + Send + Serialize + Sync);
    let _ = attempt::Outcome {
        end: any::<attempt::End>(),
        model: any::<Option<String>>(),
        usage: any::<event::Usage>(),
        seconds: any::<f64>(),
    };
    let _: attempt::Outcome = attempt::Outcome::interrupted(any::<String>());
    implements!(attempt::Outcome: Clone + Debug + Send + Serialize + Sync);
    let _ = attempt::End::Passed(any::<attempt::Work>());
    let _ = attempt::End::Failed(any::<attempt::Failure>());
    let _ = attempt::End::Asked(any::<event::Question>());
    let _ = attempt::End::Hopeless(any::<String>());
    let _ = attempt::End::NotEscalated(any::<String>());
    let _ = attempt::End::ModelsAway(any::<String>());
    let _ = attempt::End::Fatal(any::<String>());
    let _ = attempt::End::Interrupted(any::<String>());
    match any::<attempt::End>() {
        attempt::End::Passed(..)
        | attempt::End::Failed(..)
        | attempt::End::Asked(..)
        | attempt::End::Hopeless(..)
        | attempt::End::NotEscalated(..)
        | attempt::End::ModelsAway(..)
        | attempt::End::Fatal(..)
        | attempt::End::Interrupted(..) => {}
    }
    implements!(attempt::End: Clone + Debug + Send + Serialize + Sync);
    let _ = attempt::Work {
        carried: any::<attempt::Carried>(),
        summary: any::<String>(),
        diff: any::<String>(),
        doubts: any::<Vec<event::Doubt>>(),
        stumble: any::<Option<String>>(),
    };
    implements!(attempt::Work: Clone + Debug + Send + Serialize + Sync);
    let _ = attempt::Failure {
        reason: any::<String>(),
        detail: any::<String>(),
        diff: any::<String>(),
        carried: any::<Option<attempt::Carried>>(),
    };
    implements!(attempt::Failure: Clone + Debug + Send + Serialize + Sync);
    let _ = attempt::Message::User { text: any::<String>() };
    let _ = attempt::Message::Assistant {
        text: any::<String>(),
        calls: any::<Vec<attempt::Call>>(),
        thinking: any::<Vec<serde_json::Value>>(),
    };
    let _ = attempt::Message::Tool { id: any::<String>(), name: any::<String>(), text: any::<String>() };
    match any::<attempt::Message>() {
        attempt::Message::User { .. } | attempt::Message::Assistant { .. } | attempt::Message::Tool { .. } => {}
    }
    let _: attempt::Message = attempt::Message::user(argument_0);
    let _: attempt::Message = attempt::Message::assistant(argument_1, any::<Vec<attempt::Call>>());
    implements!(attempt::Message: Clone + Debug + PartialEq + Send + Serialize + Sync);
    let _ = attempt::Call {
        id: any::<String>(),
        name: any::<String>(),
        arguments: any::<serde_json::Map<String, serde_json::Value>>(),
    };
    let _: &str = attempt::Call::text(any::<&attempt::Call>(), any::<&str>());
    let _: Option<usize> = attempt::Call::number(any::<&attempt::Call>(), any::<&str>());
    implements!(attempt::Call: Clone + Debug + PartialEq + Send + Serialize + Sync);
}

async fn board() {
    let _ = board::Board {
        tasks: any::<HashMap<String, board::Record>>(),
        models: any::<BTreeMap<String, board::ModelRecord>>(),
        run: any::<String>(),
        escalations: any::<u32>(),
        graph: any::<Option<String>>(),
        branch: any::<Option<String>>(),
        head: any::<Option<String>>(),
        tip: any::<Option<String>>(),
        last_answer: any::<Option<String>>(),
    };
    let _: small::Status = board::Board::status(any::<&board::Board>(), any::<&str>());
    let _: Option<&event::Question> = board::Board::question(any::<&board::Board>(), any::<&str>());
    board::Board::apply(any::<&mut board::Board>(), any::<&event::Event>());
    implements!(board::Board: Clone + Debug + Default + Send + Sync);
    let _: small::Status = any::<board::Record>().status;
    let _: Option<String> = any::<board::Record>().fingerprint;
    let _: u32 = any::<board::Record>().attempts;
    let _: Option<String> = any::<board::Record>().reason;
    let _: Option<String> = any::<board::Record>().commit;
    let _: Option<event::Landed> = any::<board::Record>().landed;
    let _: Option<event::Question> = any::<board::Record>().question;
    let _: event::Usage = any::<board::Record>().usage;
    let _: Option<f64> = any::<board::Record>().seconds;
    let _: board::Advice = any::<board::Record>().advice;
    let _: Vec<event::Stage> = any::<board::Record>().failures;
    let _: Option<(String, String)> = any::<board::Record>().audited;
    implements!(board::Record: Clone + Debug + Default + Send + Serialize + Sync);
    let _ = board::Advice {
        hints: any::<Vec<String>>(),
        chosen: any::<Option<event::Approach>>(),
        rejected: any::<Vec<String>>(),
    };
    implements!(board::Advice: Clone + Debug + Default + Send + Serialize + Sync);
    let _ = board::ModelRecord {
        calls: any::<u32>(),
        usage: any::<event::Usage>(),
        seconds: any::<f64>(),
        passed: any::<u32>(),
        failed: any::<u32>(),
        pace: any::<HashMap<String, f64>>(),
    };
    let _: f64 = board::ModelRecord::pass_rate(any::<&board::ModelRecord>());
    implements!(board::ModelRecord: Clone + Debug + Default + Send + Serialize + Sync);
    let _: f64 = board::paced(any::<Option<f64>>(), any::<f64>());
}

async fn event() {
    let _: u32 = event::FORMAT;
    let _ = event::Stamped { at: any::<jiff::Timestamp>(), event: any::<event::Event>() };
    let _: event::Stamped = event::Stamped::now(any::<event::Event>());
    implements!(event::Stamped: Clone + Debug + Send + Sync);
    let _ = event::Event::RunStarted {
        run: any::<String>(),
        graph: any::<String>(),
        branch: any::<String>(),
        tip: any::<String>(),
        head: any::<String>(),
        traceparent: any::<String>(),
    };
    let _ = event::Event::RunFinished { exit: any::<event::Exit>(), reason: any::<Option<String>>() };
    let _ = event::Event::AttemptStarted {
        task: any::<String>(),
        fingerprint: any::<String>(),
        attempt: any::<u32>(),
        stage: any::<event::Stage>(),
        base: any::<String>(),
    };
    let _ = event::Event::AttemptEnded(any::<event::AttemptEnded>());
    let _ = event::Event::ModelCall(any::<event::ModelCall>());
    let _ = event::Event::Checked(any::<event::Checked>());
    let _ = event::Event::Bounced {
        task: any::<String>(),
        attempt: any::<u32>(),
        reason: any::<String>(),
        uses_attempt: any::<bool>(),
    };
    let _ = event::Event::Landed(any::<event::Landed>());
    let _ = event::Event::Adopted {
        task: any::<String>(),
        fingerprint: any::<String>(),
        commit: any::<Option<String>>(),
        reason: any::<String>(),
    };
    let _ = event::Event::Blocked { task: any::<String>(), fingerprint: any::<String>(), reason: any::<String>() };
    let _ = event::Event::Reopened { task: any::<String>(), fingerprint: any::<String>(), reason: any::<String>() };
    let _ =
        event::Event::Asked { task: any::<String>(), fingerprint: any::<String>(), question: any::<event::Question>() };
    let _ = event::Event::Answered {
        task: any::<String>(),
        text: any::<String>(),
        meaning: any::<answer::Meaning>(),
        id: any::<String>(),
    };
    let _ = event::Event::Escalated { task: any::<String>(), provider: any::<String>(), model: any::<String>() };
    let _ =
        event::Event::Server { server: any::<String>(), state: any::<event::ServerState>(), detail: any::<String>() };
    let _ = event::Event::Failover {
        task: any::<Option<String>>(),
        from: any::<String>(),
        to: any::<String>(),
        reason: any::<String>(),
    };
    let _ = event::Event::Restarted { actor: any::<String>(), reason: any::<String>() };
    let _ = event::Event::Warning { text: any::<String>() };
    let _ = event::Event::Planned { tasks: any::<Vec<event::Card>>() };
    let _ = event::Event::Activity {
        task: any::<String>(),
        attempt: any::<u32>(),
        model: any::<Option<String>>(),
        turn: any::<u32>(),
        doing: any::<String>(),
    };
    let _ = event::Event::Load {
        server: any::<String>(),
        busy: any::<usize>(),
        slots: any::<usize>(),
        healthy: any::<bool>(),
    };
    let _ = event::Event::Queue { ready: any::<usize>(), running: any::<usize>(), landing: any::<usize>() };
    let _ = event::Event::Synced { entries: any::<usize>(), seconds: any::<f64>() };
    let _ = event::Event::Idle { seconds: any::<u64>() };
    match any::<event::Event>() {
        event::Event::RunStarted { .. }
        | event::Event::RunFinished { .. }
        | event::Event::AttemptStarted { .. }
        | event::Event::AttemptEnded(..)
        | event::Event::ModelCall(..)
        | event::Event::Checked(..)
        | event::Event::Bounced { .. }
        | event::Event::Landed(..)
        | event::Event::Adopted { .. }
        | event::Event::Blocked { .. }
        | event::Event::Reopened { .. }
        | event::Event::Asked { .. }
        | event::Event::Answered { .. }
        | event::Event::Escalated { .. }
        | event::Event::Server { .. }
        | event::Event::Failover { .. }
        | event::Event::Restarted { .. }
        | event::Event::Warning { .. }
        | event::Event::Planned { .. }
        | event::Event::Activity { .. }
        | event::Event::Load { .. }
        | event::Event::Queue { .. }
        | event::Event::Synced { .. }
        | event::Event::Idle { .. }
        | event::Event::Unknown => {}
    }
    let _: Option<&str> = event::Event::task(any::<&event::Event>());
    let _: Option<small::Status> = event::Event::status(any::<&event::Event>());
    implements!(event::Event: Clone + Debug + Send + Serialize + Sync);
    match any::<event::Exit>() {
        event::Exit::Completed
        | event::Exit::Waiting
        | event::Exit::Blocked
        | event::Exit::ModelsAway
        | event::Exit::BadInput
        | event::Exit::Interrupted => {}
    }
    let _: &'static str = event::Exit::name(any::<event::Exit>());
    let _: u8 = event::Exit::code(any::<event::Exit>());
    implements!(event::Exit: Clone + Copy + Debug + Ord + PartialEq + Send + Serialize + Sync);
    match any::<event::Stage>() {
        event::Stage::Brainstorm | event::Stage::Direct | event::Stage::Decomposed | event::Stage::Escalated => {}
    }
    implements!(event::Stage: Clone + Copy + Debug + PartialEq + Send + Serialize + Sync);
    match any::<event::Ending>() {
        event::Ending::Passed | event::Ending::Failed | event::Ending::Asked | event::Ending::Cancelled => {}
    }
    implements!(event::Ending: Clone + Copy + Debug + PartialEq + Send + Serialize + Sync);
    let _ = event::Usage { input: any::<u64>(), output: any::<u64>(), cached: any::<u64>() };
    implements!(event::Usage: Clone + Copy + Debug + Default + PartialEq + Send + Serialize + Sync);
    let _ = event::AttemptEnded {
        task: any::<String>(),
        attempt: any::<u32>(),
        ending: any::<event::Ending>(),
        reason: any::<String>(),
        model: any::<Option<String>>(),
        usage: any::<event::Usage>(),
        seconds: any::<f64>(),
    };
    implements!(event::AttemptEnded: Clone + Debug + Send + Serialize + Sync);
    let _ = event::ModelCall {
        task: any::<Option<String>>(),
        attempt: any::<u32>(),
        prompt: any::<String>(),
        provider: any::<String>(),
        model: any::<String>(),
        server: any::<String>(),
        slot: any::<usize>(),
        traceparent: any::<String>(),
        usage: any::<event::Usage>(),
        seconds: any::<f64>(),
        first_chunk_seconds: any::<Option<f64>>(),
        waited_seconds: any::<f64>(),
        error: any::<Option<String>>(),
    };
    implements!(event::ModelCall: Clone + Debug + Send + Serialize + Sync);
    match any::<event::Phase>() {
        event::Phase::Base
        | event::Phase::Run
        | event::Phase::Reproduction
        | event::Phase::Attempt
        | event::Phase::Landing
        | event::Phase::Final
        | event::Phase::Unknown => {}
    }
    implements!(event::Phase: Clone + Copy + Debug + PartialEq + Send + Serialize + Sync);
    let _ = event::Checked {
        task: any::<Option<String>>(),
        phase: any::<event::Phase>(),
        command: any::<String>(),
        exit_code: any::<Option<i32>>(),
        commit: any::<String>(),
        seconds: any::<f64>(),
        output: any::<Option<String>>(),
        log: any::<Option<String>>(),
    };
    implements!(event::Checked: Clone + Debug + Send + Serialize + Sync);
    let _ = event::Landed {
        task: any::<String>(),
        fingerprint: any::<String>(),
        commit: any::<Option<String>>(),
        attempt: any::<u32>(),
        model: any::<Option<String>>(),
        summary: any::<String>(),
        files: any::<Vec<String>>(),
        more_files: any::<usize>(),
        doubts: any::<Vec<event::Doubt>>(),
    };
    let _: String = event::Landed::some_files(any::<&event::Landed>(), any::<usize>());
    implements!(event::Landed: Clone + Debug + Send + Serialize + Sync);
    match any::<event::Doubt>() {
        event::Doubt::Unverified
        | event::Doubt::GreenBefore
        | event::Doubt::EditedTests
        | event::Doubt::FewerTests
        | event::Doubt::Unknown => {}
    }
    let _: &'static str = event::Doubt::describe(any::<event::Doubt>());
    implements!(event::Doubt: Clone + Copy + Debug + PartialEq + Send + Serialize + Sync);
    match any::<event::ServerState>() {
        event::ServerState::Started
        | event::ServerState::Up
        | event::ServerState::Down
        | event::ServerState::Busy
        | event::ServerState::SteppedDown
        | event::ServerState::Unknown => {}
    }
    implements!(event::ServerState: Clone + Copy + Debug + PartialEq + Send + Serialize + Sync);
    let _ = event::Question {
        problem: any::<String>(),
        approaches: any::<Vec<event::Approach>>(),
        recommendation: any::<String>(),
    };
    implements!(event::Question: Clone + Debug + Default + PartialEq + Send + Serialize + Sync);
    let _ = event::Approach { name: any::<String>(), tradeoff: any::<String>() };
    implements!(event::Approach: Clone + Debug + PartialEq + Send + Serialize + Sync);
    let _ = event::Card { id: any::<String>(), title: any::<String>(), needs: any::<Vec<String>>() };
    implements!(event::Card: Clone + Debug + Send + Serialize + Sync);
    let _: String = event::short(any::<&str>());
    let _: f64 = event::seconds(any::<Duration>());
}
