"""An OTLP receiver over HTTP, which decodes with the protocol's own definitions."""

import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.waiting import until


def plain(attributes):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in attributes}


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    start: int
    end: int
    failed: bool
    attributes: dict

    def __getitem__(self, name):
        return self.attributes.get(name)


class Collector:
    """While `open` is clear, it accepts connections and never answers."""

    def __init__(self):
        self.bodies = []
        self.open = threading.Event()
        self.open.set()
        self.stalled = 0
        collector = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                if not collector.open.is_set():
                    collector.stalled += self.path == "/v1/traces"
                    collector.open.wait()
                    return
                assert self.headers["content-type"] == "application/x-protobuf"
                self.send_response(200)
                self.send_header("content-length", "0")
                collector.bodies.append((self.path, body))
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{self._server.server_port}",
            "OTEL_METRIC_EXPORT_INTERVAL": "300",
            "OTEL_BSP_SCHEDULE_DELAY": "100",
        }

    def close(self):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()

    def spans(self, task=None, name=None):
        found = [
            Span(
                span.name,
                *(part.hex() for part in (span.trace_id, span.span_id, span.parent_span_id)),
                span.start_time_unix_nano,
                span.end_time_unix_nano,
                span.status.code == span.status.STATUS_CODE_ERROR,
                plain(span.attributes),
            )
            for path, body in list(self.bodies)
            if path == "/v1/traces"
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans
            for scope in resource.scope_spans
            for span in scope.spans
        ]
        return [s for s in found if task in (None, s["wakeful.task.id"]) and name in (None, s.name)]

    def wait(self, task, name):
        return until(lambda: self.spans(task, name), lambda: f"{name}: {self.spans(task)}")[0]

    def points(self, name):
        """The latest of a metric, each point with its attributes."""
        for path, body in reversed(self.bodies):
            if path == "/v1/metrics":
                [resource] = ExportMetricsServiceRequest.FromString(body).resource_metrics
                for metric in resource.scope_metrics[0].metrics:
                    if metric.name == name:
                        points = getattr(metric, metric.WhichOneof("data")).data_points
                        return [(plain(point.attributes), point) for point in points]
        return []
