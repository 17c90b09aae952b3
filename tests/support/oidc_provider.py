"""An OpenID Connect provider on loopback: discovery, the authorization code flow with PKCE, and user info."""

import json
import secrets
import threading
import time
from base64 import urlsafe_b64encode
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest

from tailor_web.accounts.sso.configuration import parse_provider_settings

CLIENT_ID, CLIENT_SECRET = "tailor", "a client secret of more than 32 bytes"


class RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, provider = urlsplit(self.path), self.server
        if url.path == "/authorize":
            query, code = dict(parse_qsl(url.query)), secrets.token_hex()
            provider.grants[code] = query
            self.send_response(302)
            self.send_header("Location", f"{query['redirect_uri']}?code={code}&state={query['state']}")
            self.end_headers()
        elif url.path == "/userinfo":
            self.send_json(provider.claims)
        else:
            endpoints = {
                "authorization_endpoint": f"{provider.url}/authorize",
                "token_endpoint": f"{provider.url}/token",
                "userinfo_endpoint": f"{provider.url}/userinfo",
                "jwks_uri": f"{provider.url}/keys",
            }
            self.send_json({"issuer": provider.issuer} | endpoints, provider.discovery_status)

    def do_POST(self):
        provider = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        grant = provider.grants.pop(form["code"], {})
        challenge = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).rstrip(b"=").decode()
        if form["client_secret"] != CLIENT_SECRET or grant.get("code_challenge") != challenge:
            self.send_json({"error": "invalid_grant"}, 400)
            return
        claims = {"iss": provider.issuer, "aud": CLIENT_ID, "sub": provider.claims["sub"], "exp": time.time() + 600}
        id_token = jwt.encode(claims | provider.token_overrides, jwt.Key.load(CLIENT_SECRET, "HS256"))
        self.send_json({"access_token": secrets.token_hex(), "token_type": "Bearer", "id_token": id_token})

    def send_json(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


class OidcProvider(ThreadingHTTPServer):
    """Authenticates every request as the identity in `claims`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), RequestHandler)
        self.url = self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.claims = {"sub": "1", "preferred_username": "ada", "email": "ada@example.org", "email_verified": True}
        self.grants, self.token_overrides, self.discovery_status = {}, {}, 200
        self.environment = {
            "TAILOR_OIDC_ISSUER": self.url,
            "TAILOR_OIDC_CLIENT_ID": CLIENT_ID,
            "TAILOR_OIDC_CLIENT_SECRET": CLIENT_SECRET,
        }


@pytest.fixture
def oidc_provider(settings):
    """Turns single sign-on on in the test's own process."""
    with OidcProvider() as provider:
        threading.Thread(target=provider.serve_forever, args=[0.01], daemon=True).start()
        settings.OIDC_PROVIDER = parse_provider_settings(provider.environment)
        yield provider
        provider.shutdown()
