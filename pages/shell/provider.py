"""Signing in through an OpenID Connect provider: the authorisation code flow, with PKCE."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, current_app
lazy from authlib.integrations.flask_client import OAuth  # a server without a provider need not wait for this

from monro.model.errors import InputError
from monro.pages.shell import network
from monro.workspace import accounts
from monro.workspace.accounts import Account

RETURN = "/sign-in/provider/return"
_EXTENSION = "monro.provider"
_NEEDED = ("MONRO_URL", "MONRO_OIDC_CLIENT_ID", "MONRO_OIDC_CLIENT_SECRET")


def install(server: Flask) -> None:
    if not (issuer := os.environ.get("MONRO_OIDC_ISSUER")):
        return
    if missing := [name for name in _NEEDED if not os.environ.get(name)]:
        raise InputError(f"MONRO_OIDC_ISSUER is set, so {' and '.join(missing)} must be too.")
    if not issuer.startswith("https://") and not network.is_loopback(urlsplit(issuer).hostname):
        raise InputError("MONRO_OIDC_ISSUER must begin with https://.")
    if _first_role() not in accounts.ROLES:
        raise InputError(f"MONRO_OIDC_ROLE must be one of {', '.join(accounts.ROLES)}.")
    oauth: Any = OAuth
    server.extensions[_EXTENSION] = oauth(server).register(
        "provider",
        client_id=os.environ["MONRO_OIDC_CLIENT_ID"],
        client_secret=os.environ["MONRO_OIDC_CLIENT_SECRET"],
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid profile email", "code_challenge_method": "S256", "default_timeout": 10},
    )


def is_set_up() -> bool:
    return _EXTENSION in current_app.extensions


def leave() -> Any:
    """The redirection to the provider."""
    with _client() as client:
        return client.authorize_redirect(f"{network.public_url()}{RETURN}")


def returned() -> Account:
    """Authlib checks the state, and the token's signature, issuer, audience, nonce and expiry."""
    with _client() as client:
        claims = client.authorize_access_token()["userinfo"]
    name = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    return accounts.vouched_for(f"{claims['iss']} {claims['sub']}", str(name), accounts.ROLES[_first_role()])


def _first_role() -> str:
    return (os.environ.get("MONRO_OIDC_ROLE") or "none").lower()


@contextmanager
def _client() -> Iterator[Any]:
    if not is_set_up():
        raise InputError("this server has no provider. Sign in with a name and a password.")
    try:
        yield current_app.extensions[_EXTENSION]
    except Exception as error:  # Authlib, joserfc and requests each have errors of their own
        logging.warning("Signing in through the provider failed: %.300r", error)
        raise InputError("the provider did not confirm who you are. Try again; the server's log says why.") from None
