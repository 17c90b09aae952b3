"""Single sign-on by OpenID Connect. Only `configuration` may be imported without the extra `sso`."""
