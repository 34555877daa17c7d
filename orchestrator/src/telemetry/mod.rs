//! Export over OTLP. Spans always get ids, which requests and the ledger carry; nothing is sent without an endpoint.

mod metrics;

pub(crate) use metrics::Metrics;

use crate::output::warning;
use anyhow::{Context, Result, bail};
use opentelemetry::KeyValue;
use opentelemetry::metrics::MeterProvider;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{TraceContextExt, TracerProvider};
use opentelemetry_otlp::{
    ExporterBuildError, MetricExporter, Protocol, SpanExporter, WithExportConfig, WithTonicConfig,
    tonic_types::transport::ClientTlsConfig,
};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::{Resource, metrics::SdkMeterProvider, trace::SdkTracerProvider};
use smallcode_spans as spans;
use std::{collections::HashMap, time::Duration};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::{filter::filter_fn, layer::SubscriberExt};

const NAME: &str = "smallcode-orch";
const FLUSH_PATIENCE: Duration = Duration::from_millis(2500);

/// The exporters of spans and metrics.
pub(crate) struct Telemetry {
    tracer: SdkTracerProvider,
    meter: Option<SdkMeterProvider>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

/// The setting for one signal, else the general one.
fn setting(signal: &str, name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_{signal}_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

/// Where `TRACES` or `METRICS` go, if anywhere.
pub(crate) fn endpoint(signal: &str) -> Result<Option<url::Url>> {
    let is =
        |name: &str, value: &str| variable(name).is_some_and(|set| set.eq_ignore_ascii_case(value));
    let is_off = is("OTEL_SDK_DISABLED", "true") || is(&format!("OTEL_{signal}_EXPORTER"), "none");
    let Some(typed) = setting(signal, "ENDPOINT").filter(|_| !is_off) else {
        return Ok(None);
    };
    let typed = if typed.contains("://") {
        typed
    } else {
        format!("http://{typed}")
    };
    let url = url::Url::parse(&typed)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.context("the OTLP endpoint is not a URL; write it as http://HOST:PORT")
        .map(Some)
}

/// Where an exporter sends.
enum Route {
    Http(String),
    Grpc(String),
}

fn route(signal: &str) -> Result<Option<Route>> {
    let Some(url) = endpoint(signal)? else {
        return Ok(None);
    };
    let is_own = variable(&format!("OTEL_EXPORTER_OTLP_{signal}_ENDPOINT")).is_some();
    Ok(Some(
        match setting(signal, "PROTOCOL")
            .map(|protocol| protocol.to_lowercase())
            .as_deref()
        {
            Some("grpc") => Route::Grpc(url.into()),
            None | Some("http/protobuf") if is_own => Route::Http(url.into()),
            None | Some("http/protobuf") => Route::Http(format!(
                "{}/v1/{}",
                url.as_str().trim_end_matches('/'),
                signal.to_lowercase()
            )),
            Some(other) => {
                bail!("the OTLP protocol `{other}` is not supported; use http/protobuf or grpc")
            }
        },
    ))
}

/// `None` for a signal that is not exported. Telemetry that is set up wrongly never stops a run.
fn exporter<E>(
    signal: &str,
    build: impl FnOnce(Route) -> Result<E, ExporterBuildError>,
) -> Option<E> {
    let built = route(signal).and_then(|route| Ok(route.map(build).transpose()?));
    built
        .inspect_err(|error| {
            warning(&format!(
                "no {} are exported: {error:#}",
                signal.to_lowercase()
            ))
        })
        .ok()?
}

/// The run's span, within the trace that `TRACEPARENT` names, as CI systems set it.
pub(crate) fn run_span(name: &str) -> Span {
    let span = spans::run(name);
    let carried = ["traceparent", "tracestate"]
        .map(|key| Some((key.to_owned(), variable(&key.to_uppercase())?)));
    let parent = TraceContextPropagator::new()
        .extract(&HashMap::<_, _>::from_iter(carried.into_iter().flatten()));
    if parent.span().span_context().is_valid()
        && let Err(error) = span.set_parent(parent)
    {
        warning(&format!("the run does not join TRACEPARENT: {error}"));
    }
    span
}

impl Telemetry {
    pub(crate) fn start() -> Result<Self> {
        let tls = || ClientTlsConfig::new().with_enabled_roots();
        let spans = exporter("TRACES", |route| match route {
            Route::Http(url) => SpanExporter::builder()
                .with_http()
                .with_protocol(Protocol::HttpBinary)
                .with_endpoint(url)
                .build(),
            Route::Grpc(url) => SpanExporter::builder()
                .with_tonic()
                .with_protocol(Protocol::Grpc)
                .with_tls_config(tls())
                .with_endpoint(url)
                .build(),
        });
        let metrics = exporter("METRICS", |route| match route {
            Route::Http(url) => MetricExporter::builder()
                .with_http()
                .with_protocol(Protocol::HttpBinary)
                .with_endpoint(url)
                .build(),
            Route::Grpc(url) => MetricExporter::builder()
                .with_tonic()
                .with_protocol(Protocol::Grpc)
                .with_tls_config(tls())
                .with_endpoint(url)
                .build(),
        });
        let mut resource = Resource::builder()
            .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        let is_given =
            |key: &str| variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|set| set.contains(key));
        if variable("OTEL_SERVICE_NAME").is_none() && !is_given("service.name=") {
            resource = resource.with_service_name(NAME);
        }
        // Without it, two runs on one collector would write the same series.
        if !is_given("service.instance.id=") {
            let id = format!("{:032x}", fastrand::u128(..));
            resource = resource.with_attribute(KeyValue::new("service.instance.id", id));
        }
        let resource = resource.build();
        let tracer = SdkTracerProvider::builder().with_resource(resource.clone());
        let tracer = spans
            .into_iter()
            .fold(tracer, |tracer, spans| tracer.with_batch_exporter(spans))
            .build();
        let meter = metrics.map(|metrics| {
            SdkMeterProvider::builder()
                .with_resource(resource)
                .with_periodic_exporter(metrics)
                .build()
        });
        let layer = tracing_opentelemetry::layer().with_tracer(tracer.tracer(NAME));
        let layer = layer
            .with_location(false)
            .with_threads(false)
            .with_target(false)
            .with_tracked_inactivity(false);
        let ours = filter_fn(|metadata| metadata.target().starts_with("smallcode"));
        tracing::subscriber::set_global_default(
            tracing_subscriber::registry().with(ours).with(layer),
        )?;
        Ok(Self { tracer, meter })
    }

    pub(crate) fn metrics(&self) -> Option<Metrics> {
        self.meter
            .as_ref()
            .map(|provider| Metrics::new(&provider.meter(NAME)))
    }

    /// Flushes, and gives a dead or slow collector one warning and little time.
    pub(crate) async fn finish(self) {
        let Self { tracer, meter } = self;
        let spans =
            tokio::task::spawn_blocking(move || tracer.force_flush().and(tracer.shutdown()));
        let metrics =
            tokio::task::spawn_blocking(move || meter.map_or(Ok(()), |meter| meter.shutdown()));
        if !matches!(
            tokio::time::timeout(FLUSH_PATIENCE, async { (spans.await, metrics.await) }).await,
            Ok((Ok(Ok(())), Ok(Ok(()))))
        ) {
            warning(
                "the collector did not take all the telemetry; check OTEL_EXPORTER_OTLP_ENDPOINT with `smallcode-orch doctor`",
            );
        }
    }
}
