"""Signing in, with the server's token or a password, and knowing a request's user by its cookie."""

from __future__ import annotations

import hashlib
import math
import re
import secrets
from pathlib import Path

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from dmgen.data import accounts
from dmgen.server.own_pages import own_page
from dmgen.server.passwords import is_password
from dmgen.server.retries import Retries
from dmgen.settings.project import load_settings

# No `//` or `/\` at its start, which would name another site.
_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")


class SignIn:
    """A sign-in with a password expires. One with the token lasts for as long as that is the token."""

    def __init__(self, root: Path, token: str) -> None:
        self.root = root
        self._token = token
        self._retries = Retries()

    def is_token(self, given: str | None) -> bool:
        return given is not None and secrets.compare_digest(_hashed(given), _hashed(self._token))

    def user(self, request: Request) -> str | None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        key = request.cookies.get(_cookie(request))
        if (scheme.lower() in ("bearer", "token") and self.is_token(given)) or self.is_token(key):
            return accounts.TOKEN_USER
        return accounts.signed_in_user(self.root, _hashed(key)) if key else None

    def with_token(self, request: Request, response: Response) -> Response:
        return _with_cookie(request, response, self._token, None)

    def submit(self, request: Request, form: dict[str, str]) -> Response:
        after = form.get("next", "")
        response = RedirectResponse(after if _OWN_ADDRESS.fullmatch(after) else "/", 303)
        name = form.get("username", "").strip()[:100]
        address = request.client.host if request.client else ""
        if wait := math.ceil(self._retries.begin(name.lower(), address)):
            fault = f"Too many tries. Wait {wait} second{'s' * (wait > 1)}, and try again."
            refusal = sign_in_page(request, self, 429, fault, after, name)
            refusal.headers["retry-after"] = str(wait)
            return refusal
        if "token" in form:
            if not self.is_token(form["token"].strip()):
                return sign_in_page(request, self, 403, "That is not the token.", after)
            self._retries.succeeded(name.lower(), address)
            return self.with_token(request, response)
        user, password_hash = accounts.account(self.root, name) or ("", None)
        if not is_password(form.get("password", ""), password_hash):
            return sign_in_page(request, self, 403, "The name or the password is wrong.", after, name)
        self._retries.succeeded(name.lower(), address)
        key, seconds = secrets.token_urlsafe(32), load_settings(self.root).server.sign_in_time
        accounts.record_sign_in(self.root, _hashed(key), user, seconds)
        return _with_cookie(request, response, key, seconds)

    def sign_out(self, request: Request, _: dict[str, str]) -> Response:
        if (key := request.cookies.get(_cookie(request))) and not self.is_token(key):
            accounts.forget_sign_in(self.root, _hashed(key))
        return _with_cookie(request, RedirectResponse("/-/sign-in", 303), "", 0)


def sign_in_page(
    request: Request, sign_in: SignIn, status: int = 200, fault: str = "", after: str = "", name: str = ""
) -> Response:
    """It stands in for the page that was asked for, and leads back to it."""
    if not after:
        here = request.scope["raw_path"].decode(errors="replace")
        after = request.query_params.get("next", "/") if here == "/-/sign-in" else f"{here}?{request.url.query}"
    has_accounts = bool(accounts.account_names(sign_in.root))
    values = {"fault": fault, "after": after.rstrip("?"), "name": name, "has_accounts": has_accounts}
    return own_page(request, "sign_in.html", status, **values)


def _cookie(request: Request) -> str:
    """Cookies are not kept apart by port, so the name is."""
    return f"dmgen-{(request.scope.get('server') or ('', 0))[1]}"


def _with_cookie(request: Request, response: Response, value: str, seconds: int | None) -> Response:
    is_secure = request.scope["scheme"] == "https"
    response.set_cookie(_cookie(request), value, seconds, secure=is_secure, httponly=True, samesite="lax")
    return response


def _hashed(key: str) -> str:
    """Only this is stored, so a copy of data/ signs nobody in."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
