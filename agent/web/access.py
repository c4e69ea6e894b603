"""The dashboard's token and certificate, and the addresses by which it may be reached."""

import ipaddress
import secrets
import socket
import ssl
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote, urlsplit

from agent.folder import DataFolder, write_private
from agent.settings import Web
from streams.errors import UserError

_SHORTEST_TOKEN = 16
_CERTIFICATE_LIFE = timedelta(days=825)  # Apple's systems take none that lasts longer


def token_file(folder: DataFolder) -> Path:
    return folder.path / "web" / "token"


def token(folder: DataFolder) -> str:
    """Made the first time that it is asked for."""
    path = token_file(folder)
    if not path.exists():
        write_private(path, f"{secrets.token_urlsafe(32)}\n".encode())
    text = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    if len(text) < _SHORTEST_TOKEN or not (text.isascii() and text.isprintable()):
        raise UserError(f"{path} must hold {_SHORTEST_TOKEN} or more ASCII characters: remove it to get a new token")
    return text


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _ip(host)) and address.is_loopback)


def uses_tls(web: Web) -> bool:
    return web.tls if web.tls is not None else bool(web.certificate) or not is_loopback(web.host)


def address(web: Web, port: int) -> str:
    """For a browser. It ends in a slash."""
    if web.url:
        return web.url.rstrip("/") + "/"
    host = socket.gethostname() if (ip := _ip(web.host)) and ip.is_unspecified else web.host
    return f"{'https' if uses_tls(web) else 'http'}://{f'[{host}]' if ':' in host else host}:{port}/"


def sign_in_link(address: str, token: str) -> str:
    """A browser keeps the part after the # to itself, so the token reaches no proxy's log."""
    return f"{address}login#token={quote(token)}"


def answers_to(web: Web, host: str) -> bool:
    """A foreign name is a page that has pointed its own domain at this machine. It cannot do so with an address."""
    return is_loopback(host) or host in _names(web) or bool(_ip(host) and not is_loopback(web.host))


def certificate(web: Web, folder: DataFolder) -> tuple[Path, Path] | None:
    """The files of the certificate and its key, checked; or None without TLS."""
    if not uses_tls(web):
        return None
    if web.certificate:
        files = web.certificate, web.key or web.certificate
    else:
        files = folder.path / "web" / "certificate.pem", folder.path / "web" / "key.pem"
        if not files[0].exists() or time.time() - files[0].stat().st_mtime > 0.9 * _CERTIFICATE_LIFE.total_seconds():
            _sign_own(_names(web), *files)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(*files, password="")
    except OSError as error:
        why = "they must be a PEM pair with no passphrase" if isinstance(error, ssl.SSLError) else error.strerror
        raise UserError(f"cannot use the certificate {files[0]} with the key {files[1]}: {why}") from None
    return files


def _names(web: Web) -> set[str]:
    names = {web.host, urlsplit(web.url or "").hostname or "localhost"}
    if not is_loopback(web.host):
        own = socket.gethostname().lower()
        names |= {own, *(own.partition(".")[0] + domain for domain in ("", ".local", ".lan", ".home.arpa"))}
    return names


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


def _sign_own(names: set[str], certificate_file: Path, key_file: Path) -> None:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Doorward")])
    hosts = [
        x509.IPAddress(ip) if (ip := _ip(name)) else x509.DNSName(name.encode("idna").decode())
        for name in sorted(names | {"localhost", "127.0.0.1"})
    ]
    start = datetime.now(UTC) - timedelta(days=1)
    signed = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + _CERTIFICATE_LIFE)
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    write_private(key_file, key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    write_private(certificate_file, signed.public_bytes(Encoding.PEM))
