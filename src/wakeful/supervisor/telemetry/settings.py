"""What the standard OTEL_* variables ask for."""

import os
from typing import Literal

Signal = Literal["traces", "metrics"]


def exporter_name(signal: Signal) -> str | None:
    """As OpenTelemetry's packages register it; None unless the signal is asked for."""
    own = signal.upper()
    name = _variable(f"OTEL_{own}_EXPORTER")
    address = _variable(f"OTEL_EXPORTER_OTLP_{own}_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
    if _variable("OTEL_SDK_DISABLED") == "true" or name == "none" or not (name or address):
        return None
    if name not in ("", "otlp"):
        return name
    protocol = _variable(f"OTEL_EXPORTER_OTLP_{own}_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
    known = {"": "otlp_proto_http", "http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}
    return known.get(protocol, protocol)


def _variable(*names: str) -> str:
    return next(filter(None, (os.environ.get(name, "").strip().lower() for name in names)), "")
