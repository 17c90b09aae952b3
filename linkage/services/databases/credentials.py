"""The account of a connection, encrypted with a key that is derived from the installation's secret key."""

import json
from base64 import urlsafe_b64encode
from dataclasses import asdict, dataclass

from django.utils.crypto import salted_hmac
lazy from cryptography.fernet import Fernet, InvalidToken

from linkage.engine.errors import InputError
from linkage.models import DatabaseConnection


@dataclass(frozen=True, repr=False)
class Credentials:
    username: str
    password: str


def encrypt_credentials(credentials: Credentials) -> str:
    return _create_cipher().encrypt(json.dumps(asdict(credentials)).encode()).decode()


def decrypt_credentials(connection: DatabaseConnection) -> Credentials:
    try:
        return Credentials(**json.loads(_create_cipher().decrypt(connection.encrypted_credentials)))
    except InvalidToken:
        raise InputError(
            f"The account of “{connection}” was encrypted with another secret key. A site admin must enter it again."
        ) from None


def _create_cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac("database credentials", "", algorithm="sha256").digest()))
