"""Google's token endpoint, for a service account and a user. Times are seconds since the epoch."""

import base64
import json
import math
import secrets
from dataclasses import dataclass, field
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding

from talkrank.emulator.server import TOKEN_LIFETIME_SECONDS, create_token_response, get_private_key
from tests.emulator.errors import CLOCK_SKEW, INVALID_TOKEN, HttpError

SHEETS_SCOPE = "https://www.googleapis.com/auth/spreadsheets"
DRIVE_SCOPE = "https://www.googleapis.com/auth/drive"  # which Sheets also accepts
TESTING_LIFETIME_SECONDS = 7 * 86400  # of a refresh token, while its app's status is Testing


class AccessToken(NamedTuple):
    expiry: float
    scope: str


@dataclass
class UserGrant:
    """What a user has authorized an OAuth client to do."""

    client_id: str = "123456789-rehearsal.apps.googleusercontent.com"
    client_secret: str = field(default_factory=secrets.token_urlsafe)
    refresh_token: str = field(default_factory=secrets.token_urlsafe)
    scope: str = SHEETS_SCOPE
    expiry: float = math.inf
    error_response: dict | None = None  # if set, the response to every token request

    def to_json(self):
        """Return the credentials file that gcloud would save."""
        fields = {
            "type": "authorized_user",
            "client_id": self.client_id,
            "client_secret": self.client_secret,
            "refresh_token": self.refresh_token,
        }
        return json.dumps(fields)


class TokenService:
    """Issues and verifies access tokens."""

    def __init__(self):
        self.issued = {}  # an AccessToken for each token string
        self.is_key_revoked = False
        self.user_grant = UserGrant()
        self.max_clock_skew_seconds = 300.0

    def exchange_grant(self, form, now):
        """Return the HTTP status and the JSON response for the token request `form`."""
        if form["grant_type"] == "refresh_token":
            return self._exchange_refresh_token(form, now)
        return self._exchange_assertion(form["assertion"], now)

    def verify_token(self, authorization, now):
        """Raise a HttpError unless the header `authorization` has a valid token for Sheets."""
        token = self.issued.get(authorization.removeprefix("Bearer "))
        if token is None or token.expiry <= now:
            raise HttpError(401, INVALID_TOKEN)
        if {SHEETS_SCOPE, DRIVE_SCOPE}.isdisjoint(token.scope.split()):
            raise HttpError(
                403,
                "Request had insufficient authentication scopes.",
                reason="ACCESS_TOKEN_SCOPE_INSUFFICIENT",
            )

    def _exchange_refresh_token(self, form, now):
        grant = self.user_grant
        if (form["client_id"], form["client_secret"]) != (grant.client_id, grant.client_secret):
            return 401, build_oauth_error("invalid_client", "Unauthorized")
        if grant.error_response:
            return 400, grant.error_response
        if form["refresh_token"] != grant.refresh_token:
            return 400, build_oauth_error("invalid_grant", "Bad Request")
        if now >= grant.expiry:
            return 400, build_oauth_error("invalid_grant", "Token has been expired or revoked.")
        scope = form.get("scope", grant.scope)
        if not set(scope.split()) <= set(grant.scope.split()):
            return 400, build_oauth_error("invalid_scope", "Bad Request")
        return self._issue_token(scope, now)

    def _exchange_assertion(self, assertion, now):
        message, _, signature = assertion.rpartition(".")
        if self.is_key_revoked or not _is_valid_signature(signature, message):
            return 400, build_oauth_error("invalid_grant", "Invalid JWT Signature.")
        _header, _, payload = message.partition(".")
        claims = json.loads(_decode_base64(payload))
        is_skewed = abs(claims["iat"] - now) > self.max_clock_skew_seconds
        if is_skewed or claims["exp"] - claims["iat"] > TOKEN_LIFETIME_SECONDS:
            return 400, build_oauth_error("invalid_grant", CLOCK_SKEW)
        return self._issue_token(claims.get("scope", ""), now)

    def _issue_token(self, scope, now):
        response = create_token_response()
        self.issued = {text: token for text, token in self.issued.items() if token.expiry > now}
        self.issued[response["access_token"]] = AccessToken(now + TOKEN_LIFETIME_SECONDS, scope)
        return 200, response


def build_oauth_error(error, description=""):
    """Return the token endpoint's JSON for the OAuth error code `error`."""
    return {"error": error, "error_description": description}


def _is_valid_signature(signature, message):
    key = get_private_key().public_key()
    try:
        key.verify(_decode_base64(signature), message.encode(), padding.PKCS1v15(), hashes.SHA256())
    except InvalidSignature:
        return False
    return True


def _decode_base64(text):
    return base64.urlsafe_b64decode(text + "==")  # a JWT omits the padding
