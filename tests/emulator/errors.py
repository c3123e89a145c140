"""Google's error responses, with their exact wording."""

import json

_STATUS_NAMES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
}
PROJECT_NUMBER = "123456789"
REQUESTS_PER_MINUTE = 60  # for reads, and separately for writes
CLOCK_SKEW = (
    "Invalid JWT: Token must be a short-lived token (60 minutes) and in a reasonable timeframe. "
    "Check your iat and exp values in the JWT claim."
)
INVALID_TOKEN = (
    "Request had invalid authentication credentials. "
    "Expected OAuth 2 access token, login cookie or other valid authentication credential. "
    "See https://developers.google.com/identity/sign-in/web/devconsole-project."
)
PERMISSION_DENIED = "The caller does not have permission"
OFFICE_FILE = (
    "This operation is not supported for this document. The document must not be an Office file."
)
PROTECTED = (
    "You are trying to edit a protected cell or object. "
    "Please contact the spreadsheet owner to remove protection if you need to edit."
)
UNAVAILABLE = "The service is currently unavailable."
_HELP_DETAIL = {
    "@type": "type.googleapis.com/google.rpc.Help",
    "links": [{"description": "Google developers console", "url": "https://cloud.google.com"}],
}


class HttpError(Exception):
    """An error response with the HTTP status `code`. `reason` and `metadata` form an ErrorInfo."""

    def __init__(self, code, message, status="", reason="", **metadata):
        super().__init__(message)
        self.code = code
        error = {
            "code": code,
            "message": message,
            "status": status or _STATUS_NAMES[code],
        }
        if reason:
            details = {
                "@type": "type.googleapis.com/google.rpc.ErrorInfo",
                "reason": reason,
                "domain": "googleapis.com",
                "metadata": metadata,
            }
            error["details"] = [_HELP_DETAIL, details]  # Google sends them in either order
        self.body = json.dumps({"error": error}).encode()


def build_quota_error(kind, window_start):
    """Return the error for too many requests since `window_start`, in seconds since the epoch."""
    metric = f"{kind.title()} requests"
    return HttpError(
        429,
        f"Quota exceeded for quota metric '{metric}' and limit '{metric} per minute per user' "
        f"of service 'sheets.googleapis.com' for consumer 'project_number:{PROJECT_NUMBER}'.",
        reason="RATE_LIMIT_EXCEEDED",
        service="sheets.googleapis.com",
        consumer=f"projects/{PROJECT_NUMBER}",
        quota_metric=f"sheets.googleapis.com/{kind}_requests",
        quota_limit=f"{kind.title()}RequestsPerMinutePerUser",
        quota_limit_value=str(REQUESTS_PER_MINUTE),
        window_start_time=str(window_start),
    )


def build_api_disabled_error(project=PROJECT_NUMBER):
    """Return the error for a quota `project` in which the Sheets API is disabled."""
    console = "https://console.developers.google.com"
    link = f"{console}/apis/api/sheets.googleapis.com/overview?project={project}"
    return HttpError(
        403,
        f"Google Sheets API has not been used in project {project} before or it is disabled. "
        f"Enable it by visiting {link} then retry. If you enabled this API recently, "
        "wait a few minutes for the action to propagate to our systems and retry.",
        reason="SERVICE_DISABLED",
        activationUrl=link,
        consumer=f"projects/{project}",
    )


def build_no_quota_project_error():
    """Return the error for a user of gcloud's own OAuth client, which has no quota."""
    return HttpError(
        403,
        "Your application is authenticating by using local Application Default Credentials. "
        "The sheets.googleapis.com API requires a quota project, which is not set by default.",
        reason="SERVICE_DISABLED",
        service="sheets.googleapis.com",
    )


def build_project_denied_error(project):
    """Return the error for a caller who may not use the quota `project`."""
    return HttpError(
        403,
        f"Caller does not have required permission to use project {project}. "
        "Grant the caller the roles/serviceusage.serviceUsageConsumer role.",
        reason="USER_PROJECT_DENIED",
        consumer=f"projects/{project}",
    )
