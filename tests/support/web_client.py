"""An HTTP client of a real server, for tests and checks that need no browser. It uses the standard library only."""

from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener


class WebClient:
    def __init__(self, url):
        self.url, self.cookies = url, CookieJar()
        self.opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(self.cookies))

    def get(self, path, data=None, headers=None):
        with self.opener.open(Request(self.url + path, data, headers or {}), timeout=60) as response:
            self.path = response.url.removeprefix(self.url)
            return response.read().decode()

    def post(self, path, fields, headers=None):
        token = next(cookie.value for cookie in self.cookies if cookie.name == "csrftoken")
        return self.get(path, urlencode(fields).encode(), {"X-CSRFToken": token} | (headers or {}))

    def sign_in(self, username, password):
        self.get("/sign-in/")
        self.post("/sign-in/", {"username": username, "password": password})
        assert self.path == "/", "signing in failed"
