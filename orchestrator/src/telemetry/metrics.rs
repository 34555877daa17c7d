//! Metrics, as a view of the run's events. No label names a task.

use opentelemetry::KeyValue;
use opentelemetry::metrics::{Counter, Gauge, Histogram, Meter};
use smallcode_protocol::event::{Event, ModelCall};
use smallcode_protocol::{mending::FixSource, small::Status};
use smallcode_spans as spans;

/// The instruments that events are recorded in.
pub(crate) struct Metrics {
    tokens: Histogram<u64>,
    duration: Histogram<f64>,
    first_chunk: Histogram<f64>,
    slot_wait: Histogram<f64>,
    check: Histogram<f64>,
    ledger: Histogram<f64>,
    cached: Counter<u64>,
    attempts: Counter<u64>,
    tasks: Counter<u64>,
    restarts: Counter<u64>,
    failovers: Counter<u64>,
    escalations: Counter<u64>,
    held: Counter<u64>,
    mended: Counter<u64>,
    busy: Gauge<u64>,
    slots: Gauge<u64>,
    up: Gauge<u64>,
    queue: Gauge<u64>,
}

fn label(key: &'static str, value: impl Into<String>) -> KeyValue {
    KeyValue::new(key, value.into())
}

fn named(key: &'static str, variant: impl Into<&'static str>) -> KeyValue {
    label(key, variant.into())
}

/// The server's name, and the conventions' two labels for it.
fn server_labels(server: &str) -> Vec<KeyValue> {
    let mut labels = vec![label("server", server)];
    // A scheme without a default port, so that any port is kept.
    if let Ok(url) = url::Url::parse(&format!("server://{server}")) {
        labels.extend(url.host_str().map(|host| label("server.address", host)));
        labels.extend(
            url.port()
                .map(|port| KeyValue::new("server.port", i64::from(port))),
        );
    }
    labels
}

impl Metrics {
    pub(super) fn new(meter: &Meter) -> Self {
        let powers = |first: f64, factor: f64, count: i32| {
            (0..count)
                .map(|power| first * factor.powi(power))
                .collect::<Vec<_>>()
        };
        let seconds = |name: &'static str, shortest| {
            meter
                .f64_histogram(name)
                .with_unit("s")
                .with_boundaries(powers(shortest, 2.0, 17))
                .build()
        };
        let counter = |name: &'static str| meter.u64_counter(name).build();
        let gauge = |name: &'static str| meter.u64_gauge(name).build();
        let metrics = Self {
            tokens: meter
                .u64_histogram(spans::TOKEN_USAGE)
                .with_unit("{token}")
                .with_boundaries(powers(1.0, 4.0, 11))
                .build(),
            duration: seconds(spans::OPERATION_DURATION, 0.01),
            first_chunk: seconds(spans::TIME_TO_FIRST_CHUNK, 0.01),
            slot_wait: seconds("smallcode.slot.wait", 0.01),
            check: seconds("smallcode.check.duration", 0.01),
            ledger: seconds("smallcode.ledger.write.duration", 0.0001),
            cached: counter("smallcode.cached_tokens"),
            attempts: counter("smallcode.attempts"),
            tasks: counter("smallcode.tasks"),
            restarts: counter("smallcode.restarts"),
            failovers: counter("smallcode.failovers"),
            escalations: counter("smallcode.escalations"),
            held: counter("smallcode.held"),
            mended: counter("smallcode.diagnostics.mended"),
            busy: gauge("smallcode.server.slots.busy"),
            slots: gauge("smallcode.server.slots"),
            up: gauge("smallcode.server.up"),
            queue: gauge("smallcode.queue.depth"),
        };
        // A rare event's series must exist at zero, or its first rise cannot be seen.
        [&metrics.restarts, &metrics.failovers, &metrics.escalations]
            .into_iter()
            .for_each(|counter| counter.add(0, &[]));
        ["completed", "blocked"]
            .into_iter()
            .for_each(|status| metrics.tasks.add(0, &[label("status", status)]));
        metrics
            .mended
            .add(0, &[named("source", FixSource::SafeFix)]);
        metrics
    }

    fn call(&self, call: &ModelCall) {
        let mut labels = vec![
            label(spans::OPERATION, "chat"),
            label(spans::PROVIDER, &call.provider),
            label(spans::MODEL, &call.model),
        ];
        labels.extend(server_labels(&call.server));
        let with = |more: Option<KeyValue>| labels.iter().cloned().chain(more).collect::<Vec<_>>();
        self.duration.record(
            call.seconds,
            &with(
                call.error
                    .as_ref()
                    .map(|kind| label(spans::ERROR_TYPE, kind)),
            ),
        );
        call.first_chunk_seconds
            .into_iter()
            .for_each(|seconds| self.first_chunk.record(seconds, &labels));
        self.slot_wait.record(call.waited_seconds, &labels);
        if call.error.is_none() {
            self.tokens.record(
                call.usage.input,
                &with(Some(label(spans::TOKEN_TYPE, "input"))),
            );
            self.tokens.record(
                call.usage.output,
                &with(Some(label(spans::TOKEN_TYPE, "output"))),
            );
            self.cached.add(call.usage.cached, &labels);
        }
    }

    pub(crate) fn record(&self, event: &Event) {
        match event {
            Event::ModelCall(call) => self.call(call),
            Event::AttemptEnded(ended) => {
                self.attempts.add(
                    1,
                    &[
                        label(spans::MODEL, ended.model.as_deref().unwrap_or("none")),
                        named("outcome", ended.ending),
                    ],
                );
            }
            Event::Checked(check) => {
                let passed = (check.exit_code == Some(0)).to_string();
                let mut labels = vec![named("phase", check.phase), label("passed", passed)];
                labels.extend(check.node.iter().map(|node| label("node", node)));
                self.check.record(check.seconds, &labels);
            }
            Event::Landed(landed) => {
                let is_completed = event.status() == Some(Status::Completed);
                self.tasks
                    .add(is_completed.into(), &[label("status", "completed")]);
                for fixes in landed.mending.iter().flat_map(|mending| &mending.fixes) {
                    self.mended
                        .add(fixes.count as u64, &[named("source", fixes.source)]);
                }
            }
            Event::Blocked { .. } => self.tasks.add(1, &[label("status", "blocked")]),
            Event::Held(held) => held
                .doubts
                .iter()
                .for_each(|doubt| self.held.add(1, &[named("doubt", doubt.kind)])),
            Event::Restarted { .. } => self.restarts.add(1, &[]),
            Event::Failover { .. } => self.failovers.add(1, &[]),
            Event::Escalated { .. } => self.escalations.add(1, &[]),
            Event::Synced { seconds, .. } => self.ledger.record(*seconds, &[]),
            Event::Load {
                server,
                busy,
                slots,
                healthy,
            } => {
                for (gauge, value) in [
                    (&self.busy, *busy),
                    (&self.slots, *slots),
                    (&self.up, usize::from(*healthy)),
                ] {
                    gauge.record(value as u64, &server_labels(server));
                }
            }
            Event::Queue {
                ready,
                running,
                landing,
            } => {
                for (state, depth) in [("ready", ready), ("running", running), ("landing", landing)]
                {
                    self.queue.record(*depth as u64, &[label("state", state)]);
                }
            }
            _ => {}
        }
    }
}
