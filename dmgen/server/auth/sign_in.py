"""Signs users in with the server's token or a password, and identifies the user of a request."""

from __future__ import annotations

import hashlib
import re
import secrets
from pathlib import Path

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response

from dmgen.errors import DmError, pluralize
from dmgen.server.auth.login_throttle import LoginThrottle, TooManyAttempts
from dmgen.server.auth.passwords import verify_password
from dmgen.server.responses import errors_json, template_response, wants_json
from dmgen.settings.project import load_settings
from dmgen.state import accounts

# A URL that starts with `//` or `/\` would lead to another site.
_LOCAL_URL = re.compile(r"/(?![/\\])[!-~]*")


class Authenticator:
    """Manages sign-in cookies. A password sign-in expires, and a token sign-in lasts until the token changes."""

    def __init__(self, root: Path, token: str) -> None:
        self.root = root
        self._token = token
        self._throttle = LoginThrottle()

    def is_token(self, given: str | None) -> bool:
        return given is not None and secrets.compare_digest(_hash_key(given), _hash_key(self._token))

    def user(self, request: Request) -> str | None:
        """Return the user that the request's token or cookie identifies, or None for an anonymous viewer."""
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        key = request.cookies.get(_cookie_name(request))
        if (scheme.lower() in ("bearer", "token") and self.is_token(given)) or self.is_token(key):
            return accounts.TOKEN_USER
        return accounts.signed_in_user(self.root, _hash_key(key)) if key else None

    def with_token_cookie(self, request: Request, response: Response) -> Response:
        return _with_cookie(request, response, self._token, None)

    def sign_in(self, request: Request, form: dict[str, str]) -> Response:
        next_url = form.get("next", "")
        response = RedirectResponse(next_url if _LOCAL_URL.fullmatch(next_url) else "/", 303)
        name = form.get("username", "").strip()[:100]
        address = request.client.host if request.client else ""
        user, password_hash = accounts.find_account(self.root, name) or ("", None)
        by_token = "token" in form

        def verify() -> bool:
            if by_token:
                return self.is_token(form["token"].strip())
            return verify_password(form.get("password", ""), password_hash)

        try:
            if not self._throttle.attempt(name.lower(), address, verify):
                error = "That is not the token." if by_token else "The name or the password is wrong."
                return sign_in_page(request, self.root, 403, error=error, next_url=next_url, name=name)
        except TooManyAttempts as wait:
            error = f"Too many tries. Wait {pluralize(wait.seconds, 'second')}, and try again."
            page = sign_in_page(request, self.root, 429, error=error, next_url=next_url, name=name)
            page.headers["retry-after"] = str(wait.seconds)
            return page
        if by_token:
            return self.with_token_cookie(request, response)
        key, seconds = secrets.token_urlsafe(32), load_settings(self.root).server.sign_in_time
        accounts.record_sign_in(self.root, _hash_key(key), user, password_hash or "", seconds)
        return _with_cookie(request, response, key, seconds)

    def sign_out(self, request: Request, _: dict[str, str]) -> Response:
        if (key := request.cookies.get(_cookie_name(request))) and not self.is_token(key):
            accounts.delete_sign_in(self.root, _hash_key(key))
        return _with_cookie(request, RedirectResponse("/-/sign-in", 303), "", 0)


def sign_in_page(request: Request, root: Path, status: int = 200, **values: object) -> Response:
    """Return the sign-in form, which leads back to the requested page. `values` override the template's defaults."""
    is_sign_in_url = request.scope["path"] == "/-/sign-in"
    next_url = request.query_params.get("next", "/") if is_sign_in_url else requested_url(request)
    defaults = {"next_url": next_url, "name": "", "error": "", "reason": "", "detail": "", "live": None}
    has_accounts = bool(accounts.account_names(root))
    return template_response(request, "sign_in.html", status, has_accounts=has_accounts, **defaults | values)


def signed_out_response(request: Request, root: Path) -> Response:
    """Reject a request that needs a sign-in, in a format that the client can display."""
    if wants_json(request):
        return JSONResponse({"errors": errors_json([DmError("You are not signed in.")]), "signed_out": True}, 403)
    if request.method == "GET":
        return sign_in_page(request, root, 403)
    if request.headers.get("content-type") == "application/json":
        return PlainTextResponse("You are not signed in.", 403)
    # A redirect cannot resubmit a form, so signing in leads back to the page that has the form.
    form_page = re.sub(r"^https?://[^/]*", "", request.headers.get("referer", "/"))
    reason = "Your sign-in has ended, so nothing was changed. Sign in, and try again."
    return sign_in_page(request, root, 403, reason=reason, next_url=form_page)


def requested_url(request: Request) -> str:
    """Return the request's path and query, as the browser sent them."""
    path, query = (request.scope[part].decode(errors="replace") for part in ("raw_path", "query_string"))
    return f"{path}?{query}" if query else str(path)


def has_cookie(request: Request) -> bool:
    return bool(request.cookies.get(_cookie_name(request)))


def _cookie_name(request: Request) -> str:
    """Return a name that includes the port, since browsers share cookies among a host's ports."""
    return f"dmgen-{(request.scope.get('server') or ('', 0))[1]}"


def _with_cookie(request: Request, response: Response, value: str, seconds: int | None) -> Response:
    # A proxy may not forward the scheme, but the Origin header of a form has it.
    is_secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(_cookie_name(request), value, seconds, secure=is_secure, httponly=True, samesite="lax")
    return response


def _hash_key(key: str) -> str:
    """Hash a cookie's key. Only the hash is stored, so a copy of data/ lets nobody sign in."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
