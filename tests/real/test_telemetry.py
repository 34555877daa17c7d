"""A run, through the real Collector with `deploy/collector.yml`, into the real Jaeger and Prometheus."""

import json
import re
import subprocess
from functools import partial
from types import SimpleNamespace
from urllib.parse import quote

import pytest
import yaml
from support.cluster import Cluster
from support.programs import CACHE, get, running
from support.project import REPOSITORY, Project, file_task, free_port, wait_until
from support.scripted import Server

DEPLOY = REPOSITORY / "deploy"
PROMETHEUS = CACHE / "prometheus/usr/bin"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    names = "OTLP_GRPC OTLP_HTTP METRICS JAEGER_OTLP JAEGER_UI JAEGER_QUERY prometheus".split()
    at = {name: f"127.0.0.1:{free_port()}" for name in names}
    env = {f"{name}_ADDRESS": address for name, address in at.items()}
    scraping = (DEPLOY / "prometheus.yml").read_text().replace("collector:8889", at["METRICS"]).replace("15s", "1s")
    (folder / "prometheus.yml").write_text(scraping.replace("alerts.yml", str(DEPLOY / "alerts.yml")))
    prometheus = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]
    with (
        running(
            [CACHE / "bin/jaeger", "--config", DEPLOY / "jaeger.yml"], f"http://{at['JAEGER_UI']}/api/services", **env
        ),
        running(
            [CACHE / "bin/otelcol", "--config", DEPLOY / "collector.yml"], f"http://{at['METRICS']}/metrics", **env
        ),
        running(
            [PROMETHEUS / "prometheus", *prometheus, f"--web.listen-address={at['prometheus']}"],
            f"http://{at['prometheus']}/-/ready",
        ),
    ):
        yield SimpleNamespace(**at)


def run_exporting(folder, protocol, address, **settings):
    project = Project(folder, [file_task("first"), file_task("second", needs=["first"])])
    project.env.update(OTEL_EXPORTER_OTLP_PROTOCOL=protocol, OTEL_EXPORTER_OTLP_ENDPOINT=f"http://{address}")
    project.env.update(OTEL_METRIC_EXPORT_INTERVAL="500", **settings)
    run = project.run("up", Server(seconds=2).flag)
    assert run.returncode == 0 and "warning" not in run.stderr, run.stderr
    return project


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_jaeger_has_the_tree(tmp_path, stack, protocol):
    project = run_exporting(tmp_path, protocol, stack.OTLP_GRPC if protocol == "grpc" else stack.OTLP_HTTP)
    _, trace, root, _ = project.events("run_started")[0]["traceparent"].split("-")
    url = f"http://{stack.JAEGER_UI}/api/traces/{trace}"
    wait_until(lambda: "invoke_workflow" in (get(url) or ""), 20)
    spans = {span["spanID"]: span for span in json.loads(get(url))["data"][0]["spans"]}

    def path(span):
        parents = [path(spans[parent["spanID"]]) for parent in span["references"]]
        return " > ".join([*parents, span["operationName"].split()[0]])

    task = "invoke_workflow > task"
    leaves = ["chat", "execute_tool", "retrieval", "check"]
    expected = {"invoke_workflow", task, f"{task} > invoke_agent", f"{task} > landing", f"{task} > landing > check"}
    found = {path(span) for span in spans.values()} - {"invoke_workflow > check"}
    assert found == expected | {f"{task} > invoke_agent > {leaf}" for leaf in leaves}
    assert path(spans[root]) == "invoke_workflow"
    for call in project.events("model_call"):
        assert spans[call["traceparent"].split("-")[2]]["operationName"] == "chat coder"


def test_every_dashboard_query_returns_data(tmp_path, stack):
    run_exporting(tmp_path, "http/protobuf", stack.OTLP_HTTP)
    dashboards = [json.loads(path.read_text()) for path in (DEPLOY / "grafana/dashboards").glob("*.json")]
    queries = [target["expr"] for board in dashboards for panel in board["panels"] for target in panel["targets"]]
    rules = yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"][0]["rules"]
    # An alert's own condition is false in a healthy run, and what it compares must still exist.
    measured = [rule["expr"].rsplit(" ", 2)[0] for rule in rules]
    assert len(queries) > 10

    def has_data(query):
        answer = json.loads(get(f"http://{stack.prometheus}/api/v1/query?query={quote(query)}"))
        return any(series["value"][1] != "NaN" for series in answer["data"]["result"])

    for query in queries + measured:
        print(query)
        wait_until(partial(has_data, query.replace("$__rate_interval", "2m")), 30)


def test_one_trace_and_the_metrics_name_the_node(tmp_path, stack):
    with Cluster(tmp_path) as cluster:
        cluster.broker()
        cluster.node("far", OTEL_EXPORTER_OTLP_ENDPOINT=f"http://{stack.OTLP_HTTP}")
        project = run_exporting(tmp_path, "http/protobuf", stack.OTLP_HTTP, **cluster.settings("up"))
        url = f"http://{stack.JAEGER_UI}/api/traces/{project.events('run_started')[0]['traceparent'].split('-')[1]}"
        wait_until(lambda: '"operationName":"job"' in (get(url) or ""), 60)
    spans = {span["spanID"]: span for span in json.loads(get(url))["data"][0]["spans"]}
    job = next(span for span in spans.values() if span["operationName"] == "job")
    sent = spans[job["references"][0]["spanID"]]
    assert sent["processID"] != job["processID"]
    assert {tag["key"]: tag["value"] for tag in sent["tags"]}["smallcode.node"] == "far"
    wait_until(lambda: 'node="far"' in get(f"http://{stack.METRICS}/metrics"), 30)


def test_the_other_files_are_well_formed():
    subprocess.run([PROMETHEUS / "promtool", "check", "config", DEPLOY / "prometheus.yml"], check=True)
    for service in yaml.safe_load((DEPLOY / "compose.yml").read_text())["services"].values():
        assert service["image"].split(":")[1].lstrip("v")[0].isdigit()
        assert all(port.startswith("127.0.0.1:") for port in service["ports"])
        mounted = [volume.split(":")[0] for volume in service["volumes"] if volume.startswith(".")]
        assert mounted and all((DEPLOY / path).exists() for path in mounted)
    broker = yaml.safe_load((DEPLOY / "compose.nats.yml").read_text())["services"]["nats"]
    assert set(broker["environment"]) == set(re.findall(r"\$(NATS_\w+)", (DEPLOY / "nats.conf").read_text()))
