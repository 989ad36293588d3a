"""Turn every failure into a response in OpenAI's error shape."""

from collections.abc import Mapping

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from ...storage.errors import UserError

MAX_TEXT = 4 * 2**20  # room for a long conversation, which front ends send whole each time
MAX_BODY = 128 * 2**20  # with its pictures, which are dropped as they arrive
KINDS = {401: "authentication_error", 429: "rate_limit_error"}


class Problem(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | None


class Failure(BaseModel):
    error: Problem


class ApiError(Exception):
    """A failure with the status and the message that the client gets."""

    def __init__(
        self,
        status: int,
        message: str,
        code: str | None = None,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.param, self.headers = status, code, param, headers

    def response(self) -> JSONResponse:
        usual = "invalid_request_error" if self.status < 500 else "server_error"
        problem = Problem(
            message=str(self).encode(errors="replace").decode(),  # it may quote the request
            type=KINDS.get(self.status, usual),
            param=self.param,
            code=self.code,
        )
        return JSONResponse(Failure(error=problem).model_dump(), self.status, self.headers)


def too_large() -> ApiError:
    message = (
        f"The body is over {MAX_TEXT // 2**20} MiB, or over {MAX_BODY // 2**20} MiB with its "
        "pictures. Send fewer or shorter messages."
    )
    return ApiError(413, message, "request_too_large")


def explain(error: Exception) -> ApiError:
    """What to tell the client about an exception."""
    match error:
        case ApiError():
            return error
        case UserError():
            return ApiError(400, str(error))
        case RequestValidationError():
            return explain_invalid(error)
        case HTTPException(status_code=413):
            return too_large()
        case HTTPException(status_code=400):
            return ApiError(400, "The body cannot be read. Send JSON in UTF-8.")
        case HTTPException():
            message = f"{error.detail}. /docs lists the endpoints."
            return ApiError(error.status_code, message, headers=error.headers)
    return ApiError(500, "The server failed. Its log says where.")


def explain_invalid(error: RequestValidationError) -> ApiError:
    problem = error.errors()[0]
    if problem["type"] == "json_invalid":
        return ApiError(400, f"The body is not JSON: {problem['ctx']['error']}.")
    if not (param := ".".join(map(str, problem["loc"][1:]))):
        return ApiError(400, "Send a JSON object, with Content-Type: application/json.")
    return ApiError(400, f"{param}: {problem['msg']}.", param=param)


def handle_errors(app: FastAPI) -> None:
    async def respond(request: Request, error: Exception) -> JSONResponse:
        return explain(error).response()

    for kind in (ApiError, UserError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, respond)
