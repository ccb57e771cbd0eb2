"""Every refusal is JSON whose `detail` is a sentence for the user."""

from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from cervipath.results.record import encodable
from cervipath.support.errors import CervipathError


class Refusal(BaseModel):
    detail: str


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    detail = str(error)
    if isinstance(error, RequestValidationError):
        faults = error.errors()[:3]
        detail = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in faults)
    return JSONResponse({"detail": encodable(detail)}, 422)


REFUSALS: dict[str, Any] = {
    "exception_handlers": {CervipathError: _refuse, RequestValidationError: _refuse},
    # Spelt out, since a route's own response class would otherwise give the media type.
    "responses": {
        "4XX": {
            "description": "Refused",
            "content": {"application/json": {"schema": Refusal.model_json_schema()}},
        }
    },
}
"""Arguments for `FastAPI`."""
