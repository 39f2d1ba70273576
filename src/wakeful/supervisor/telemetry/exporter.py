"""Handing spans and measurements to OpenTelemetry's own exporters."""

import time
from collections.abc import MutableMapping
from datetime import datetime
from decimal import Decimal
from importlib.metadata import entry_points
from typing import Any

from opentelemetry.context import Context
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from wakeful import __version__
from wakeful.supervisor import fields
from wakeful.supervisor.telemetry import settings
from wakeful.supervisor.telemetry.spans import Span

_SCOPE = InstrumentationScope("wakeful", __version__)
_PROBES = ("/healthz", "/readyz")
# Those with few values, since each combination is a time series of its own.
_DIMENSIONS = ("agent", "operation", "tool", "kind", "outcome", "error")
_HTTP_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10)
_WORK_BUCKETS = (0.01, 0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600)


class Exporter:
    def __init__(self) -> None:
        ours = Resource.create({"service.name": "wakeful", "service.version": __version__})
        self._resource = ours.merge(OTELResourceDetector().detect())
        # Without `shutdown_on_exit`, a dead collector would hold up the server's exit.
        self._traces = TracerProvider(resource=self._resource, shutdown_on_exit=False)
        self._tracer = self._traces.get_tracer(_SCOPE.name, _SCOPE.version)
        self._spans = _exporter("traces")
        if self._spans:
            self._traces.add_span_processor(BatchSpanProcessor(_exporter("traces")))

        metrics = _exporter("metrics")
        readers = [PeriodicExportingMetricReader(metrics)] if metrics else []
        self._metrics = MeterProvider(readers, self._resource, shutdown_on_exit=False)
        meter = self._metrics.get_meter(_SCOPE.name, _SCOPE.version)

        def seconds(name: str, buckets: tuple[float, ...] = _WORK_BUCKETS) -> Any:
            return meter.create_histogram(name, "s", explicit_bucket_boundaries_advisory=buckets)

        self._requests = seconds("http.server.request.duration", _HTTP_BUCKETS)
        self._operations = seconds("gen_ai.client.operation.duration")
        self._durations = {
            name: seconds(f"wakeful.{name}.duration")
            for name in ("command", "queue", "turn", "wait", "effect")
        }
        self._counts = {
            "failure": meter.create_counter("wakeful.failures", "{failure}"),
            "retry": meter.create_counter("wakeful.retries", "{retry}"),
        }
        self._cost = meter.create_up_down_counter("wakeful.cost", "{USD}")  # A refund lowers it.

    def sampled(self, trace_id: int) -> bool:
        decision = self._traces.sampler.should_sample(Context(), trace_id, "task").decision
        return self._spans is not None and decision is Decision.RECORD_AND_SAMPLE

    def send(self, spans: list[tuple[int, Span]]) -> bool:
        """It blocks. True once the collector has them."""
        wanted = {trace_id for trace_id in dict(spans) if self.sampled(trace_id)}
        batch = [self._readable(trace_id, span) for trace_id, span in spans if trace_id in wanted]
        return not batch or self._spans.export(batch) is SpanExportResult.SUCCESS

    def measure(
        self, spans: list[tuple[int, Span]], costs: list[tuple[str | None, Decimal]]
    ) -> None:
        for _, span in spans:
            name = span.name.partition(" ")[0]
            about = fields.attributes({key: span.fields.get(key) for key in _DIMENSIONS})
            histogram = (
                self._operations if span.fields.get("operation") else self._durations.get(name)
            )
            if histogram:
                histogram.record((span.end - span.start).total_seconds(), about)
            elif counter := self._counts.get(name):
                counter.add(1, about)
        for agent, usd in costs:
            self._cost.add(float(usd), fields.attributes({"agent": agent}))

    def request_served(
        self, context: MutableMapping[str, Any], route: str, status: int, began: int
    ) -> None:
        ended, method = time.time_ns(), context["method"]
        about = {"method": method, "route": route, "status": status, "scheme": context["scheme"]}
        about |= {"error": str(status)} if status >= 500 else {}
        self._requests.record(max(ended - began, 0) / 1e9, fields.attributes(about))
        if self._spans is None or route in _PROBES:
            return
        if status < 400 and "/tasks/{id}" in route:  # Otherwise it is whatever the caller typed.
            about["task"] = context["path_params"]["id"]
        # Its `tracestate` is free text, so that is not passed on.
        given = dict(context["headers"]).get(b"traceparent", b"").decode("latin-1")
        parent = TraceContextTextMapPropagator().extract({"traceparent": given})
        span = self._tracer.start_span(
            f"{method} {route}", parent, SpanKind.SERVER, fields.attributes(about), start_time=began
        )
        if status >= 500:
            span.set_status(StatusCode.ERROR)
        span.end(ended)

    def flush(self) -> None:
        self._traces.force_flush()
        self._metrics.force_flush()

    def _readable(self, trace_id: int, span: Span) -> ReadableSpan:
        def context(span_id: int) -> SpanContext:
            return SpanContext(trace_id, span_id, False, TraceFlags(TraceFlags.SAMPLED))

        return ReadableSpan(
            span.name,
            context(span.id),
            context(span.parent) if span.parent else None,
            self._resource,
            fields.attributes(span.fields),
            kind=SpanKind.CLIENT if span.client else SpanKind.INTERNAL,
            status=Status(StatusCode.ERROR if span.fields.get("error") else StatusCode.UNSET),
            start_time=_nanoseconds(span.start),
            end_time=_nanoseconds(span.end),
            instrumentation_scope=_SCOPE,
        )


def _exporter(signal: settings.Signal) -> Any:
    if (name := settings.exporter_name(signal)) is None:
        return None
    for found in entry_points(group=f"opentelemetry_{signal}_exporter", name=name):
        return found.load()()
    raise LookupError(f"the {signal} exporter {name} is not installed")


def _nanoseconds(at: datetime) -> int:
    return round(at.timestamp() * 1e6) * 1000
