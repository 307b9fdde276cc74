"""Publishing to nginx with WebDAV, in the clear and over TLS, and to Apache's mod_dav."""

import resource
import shutil
import types

import pytest

from harness import case, manifest_of
from publishing import files_of, isolate, make_keys, odd_archive, openssl, small_archive
from servers import free_ports, listens, running

PASSWORD = "hunter2hunter2"
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log access.log;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {
        listen 127.0.0.1:%d;
        listen 127.0.0.1:%d ssl http2;
        ssl_certificate server.pem; ssl_certificate_key server.key;
        root www;
        dav_methods PUT DELETE; create_full_put_path on; client_max_body_size 0;
        location /private/ { auth_basic private; auth_basic_user_file users; }
        location /bare/ { dav_methods PUT DELETE MKCOL; create_full_put_path off; }
        location /small/ { client_max_body_size 1m; }
        location /downgrade/ { rewrite ^/downgrade(.*) http://127.0.0.1:%d$1 redirect; }
    }
}
"""
APACHE_MODULES = ["mpm_event", "authz_core", "dav", "dav_fs"]
APACHE_CONFIGURATION = """
ServerName 127.0.0.1
Listen 127.0.0.1:%d
PidFile apache.pid
ErrorLog apache.errors
DocumentRoot www
DavLockDB www/locks
<Location />
    Dav On
</Location>
"""


@pytest.fixture
def nginx(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    folder = tmp_path / "nginx"
    (folder / "www").mkdir(parents=True)
    new = ["req", "-x509", "-newkey", "ed25519", "-nodes", "-days", 2]
    openssl(*new, "-subj", "/CN=Lab CA", "-keyout", "ca.key", "-out", "ca.pem", cwd=folder)
    openssl(*new, "-subj", "/CN=server", "-keyout", "server.key", "-out", "server.pem", "-CA",
            "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1", cwd=folder)
    plain, secure = free_ports(2)
    (folder / "users").write_text(f"me:{{PLAIN}}{PASSWORD}\n")
    (folder / "nginx.conf").write_text(CONFIGURATION % (plain, secure, plain))
    with running(folder, "nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr",
                 ready=lambda: listens(secure)):
        yield types.SimpleNamespace(
            http=f"http://127.0.0.1:{plain}", https=f"https://127.0.0.1:{secure}",
            www=folder / "www", ca=folder / "ca.pem", log=folder / "access.log")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_an_archive_goes_there_and_back(simbench, nginx, scheme):
    private, public = make_keys(simbench.folder)
    archive = odd_archive(simbench, "--sign", private)
    url = f"{getattr(nginx, scheme)}/lab/first%20run"
    simbench("publish", archive.path, "--to", url, "--ca-file", nginx.ca)
    assert files_of(nginx.www / "lab" / "first run") == files_of(archive.path)
    puts = [line for line in nginx.log.read_text().splitlines() if '"PUT ' in line]
    assert "/SHA256SUMS HTTP" in puts[-1]
    assert "Signature: valid" in simbench("verify", url, "--key", public, "--ca-file",
                                          nginx.ca).stdout
    (nginx.www / "lab" / "first run" / "metrics.csv").write_text("other")
    assert "metrics.csv: was altered" in simbench("verify", url, status=1,
                                                  env={"SSL_CERT_FILE": str(nginx.ca)}).stdout


def publish_twice_into_new_folders(simbench, url, www):
    for archive in [odd_archive(simbench), small_archive(simbench)]:
        result = simbench("publish", archive.path, "--to", f"{url}/2026/12/a%20b", "--replace")
        assert files_of(www / "2026" / "12" / "a b") == files_of(archive.path)
        assert result.stderr == ""
        simbench("verify", f"{url}/2026/12/a%20b")


def test_nginx_gets_its_folders_made(simbench, nginx):
    publish_twice_into_new_folders(simbench, f"{nginx.http}/bare", nginx.www / "bare")


def test_apache_gets_its_folders_made(simbench, tmp_path, monkeypatch, each_libcurl):
    isolate(monkeypatch, tmp_path)
    (port,) = free_ports(1)
    folder = tmp_path / "apache"
    (folder / "www").mkdir(parents=True)
    (folder / "apache.conf").write_text("".join(
        f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n"
        for name in APACHE_MODULES) + APACHE_CONFIGURATION % port)
    with running(folder, "apache2", "-X", "-d", folder, "-f", "apache.conf",
                 ready=lambda: listens(port)):
        publish_twice_into_new_folders(simbench, f"http://127.0.0.1:{port}", folder / "www")


def test_a_certificate_needs_a_known_ca_and_the_right_name(simbench, nginx):
    publish = ["publish", small_archive(simbench).path, "--to"]
    unknown = simbench(*publish, f"{nginx.https}/a", status=3).stderr
    assert "certificate" in unknown and "--ca-file" in unknown and "again" not in unknown
    renamed = nginx.https.replace("127.0.0.1", "localhost")
    assert "subject name" in simbench(*publish, renamed, "--ca-file", nginx.ca, status=3).stderr
    junk = simbench.write("no certificate", "junk.pem")
    assert "junk.pem" in simbench(*publish, nginx.https, "--ca-file", junk, status=2).stderr
    assert list(nginx.www.iterdir()) == []


def test_a_redirect_does_not_give_up_tls(simbench, nginx):
    simbench("publish", small_archive(simbench).path, "--to", f"{nginx.http}/a")
    simbench("verify", f"{nginx.http}/downgrade/a")
    result = simbench("verify", f"{nginx.https}/downgrade/a", "--ca-file", nginx.ca, status=3)
    assert '"http"' in result.stderr


def test_netrc_gives_the_password(simbench, nginx):
    publish = ["publish", small_archive(simbench).path, "--to", f"{nginx.http}/private/a"]
    assert "HTTP 401" in simbench(*publish, status=3).stderr
    simbench.write(f"machine 127.0.0.1 login me password {PASSWORD}x\n", ".netrc")
    assert PASSWORD not in simbench(*publish, status=3).stderr
    right = simbench.write(f"machine 127.0.0.1 login me password {PASSWORD}\n", "right")
    simbench(*publish, env={"NETRC": str(right)})
    shutil.copy(right, simbench.folder / ".netrc")
    simbench("verify", f"{nginx.http}/private/a")


def test_replace_leaves_a_folder_that_verifies(simbench, nginx):
    to = ["--to", f"{nginx.http}/baseline"]
    simbench("publish", odd_archive(simbench).path, *to)
    new = small_archive(simbench)
    simbench("publish", new.path, *to, status=2)
    simbench("publish", new.path, *to, "--replace")
    assert files_of(nginx.www / "baseline") == files_of(new.path)
    simbench("verify", nginx.www / "baseline")


def test_a_refused_file_leaves_the_copy_unfinished(simbench, nginx):
    url = f"{nginx.http}/small/a"
    result = simbench("publish", odd_archive(simbench).path, "--to", url, status=3)
    assert "large: the server answers HTTP 413" in result.stderr
    assert "unfinished" in simbench("verify", url, status=1).stdout


def test_a_file_larger_than_memory_is_streamed(simbench, nginx):
    archive = simbench.campaign(manifest_of(case("a", "truncate -s 64M large")))
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (32 << 20,) * 2)}
    simbench("publish", archive.path, "--to", f"{nginx.http}/a", **limit)
    simbench("verify", f"{nginx.http}/a", **limit)
    shutil.rmtree(nginx.www)
