"""The tables: which programs are soaked, with which faults, and what each verdict should be."""

import re
from typing import Mapping, NamedTuple

KIB = 1024


class Fault(NamedTuple):
    expected: str  # "passed", or the classification
    resource: str = ""  # the column that should grow
    what: str = ""  # a pattern for the first culprit's `what`
    options: tuple[str, ...] = ()


GROWTH = "resource_growth"
COUNTER = ("--progress-pattern", r"step (\d+)")

# A run is named FAULT or FAULT-AMOUNT. The amount leaks evenly over the run: it is a percentage
# of the footprint where the resource is in bytes, and otherwise a count.
FAULTS = {
    "clean": Fault("passed"),
    "again": Fault("passed"),  # clean, with other random numbers
    "fixed": Fault("passed"),  # the calls that leak in the release before
    "shapes": Fault("passed"),  # batches of varying shape
    "evaluate": Fault("passed"),  # periodic evaluation and checkpoints
    "mixed": Fault("passed"),  # both of these
    "counted": Fault("passed", options=COUNTER),
    "heap": Fault(GROWTH, "memory_bytes"),
    "tensors": Fault(GROWTH, "gpu_bytes"),
    "cached": Fault(GROWTH, "gpu_bytes"),  # within what PyTorch's allocator holds already
    "files": Fault(GROWTH, "fds", r"forgotten\.txt"),
    "sockets": Fault(GROWTH, "fds", "(?i)socket|unix"),
    "threads": Fault(GROWTH, "threads"),
    "shm": Fault(GROWTH, "shm_bytes", "/dev/shm"),
    "temp": Fault(GROWTH, "temp_bytes", "tmp"),
    "deleted": Fault(GROWTH, "deleted_bytes", "spool"),
    "hang": Fault("stall"),  # asleep from half way
    "spin": Fault("stall"),  # busy and silent from half way
    "slow": Fault("slowdown", options=COUNTER),  # at half speed from half way
    "idle": Fault("idle"),  # a server without traffic
}


class Traffic(NamedTuple):
    """Requests hold {key}, one of `keys`; {n}, a serial number; {text}, of a random {length} up
    to 8 KiB; and {block}, of 4 KiB. All are valid as Base64 too."""

    protocol: str
    work: tuple[str, ...]  # taken in turn; the first also fills every key at the start
    faults: Mapping[str, tuple[str, int]]  # the request that plants it, and how much one leaks
    keys: int = 200
    setup: tuple[str, ...] = ()


class Program(NamedTuple):
    """Commands and files hold {port}, {port2}, {run} (the folder), {tool} (this one), {programs}
    (what is installed), {nobody} (words that drop root), {fault}, {amount} and {duration}."""

    name: str
    group: str
    packages: str  # apt:NAME, pip:REQUIREMENT or conda:SPECIFICATION
    command: str
    runs: str
    traffic: Traffic | None = None
    footprint_mib: float = 0  # a server's clean memory_bytes; other jobs measure their own
    files: Mapping[str, str] = {}
    prepare: str = ""  # a shell command
    env: Mapping[str, str] = {}
    options: tuple[str, ...] = ()


def fill(template: str, values: Mapping[str, object]) -> str:
    """Leaves other braces alone, unlike str.format."""
    return re.sub(r"\{(\w+)\}", lambda match: str(values.get(match[1], match[0])), template)


USUAL = "clean again heap-5 heap-10 heap-30 heap-100"
PRELOAD = {"LD_PRELOAD": "{programs}/lose.so"}
JAVA = "java -Xms64m -Xmx512m -Djava.io.tmpdir={run}/tmp"

# Each small web application splits the body into a bounded cache, or keeps it for ever.
WEB_WORK = ("POST /cache/{key} {text}",)
WEB_LEAK = "POST /keep/{n} {block}{block}{block}{block}", 16 * KIB
PYTHON_WEB = Traffic("http", WEB_WORK, {
    "heap": ("POST /fault/heap", 16 * KIB),
    **{name: (f"POST /fault/{name}", 32 * KIB) for name in ("shm", "temp", "deleted")},
    **{name: (f"POST /fault/{name}", 1) for name in ("files", "sockets", "threads", "hang")}})

NGINX_CONF = """daemon off; worker_processes 2; pid nginx.pid; error_log stderr; events {}
http {
  access_log off; keepalive_requests 1000000; gzip on; gzip_types *;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  server { listen 127.0.0.1:{port}; root {run}; }
}
"""
EXPRESS_APP = """const express = require("express"), fs = require("fs");
const app = express().use(express.text()), cache = new Map(), kept = [];
app.post("/cache/:key", (q, r) => r.json(cache.set(q.params.key, q.body.split("a")).size));
app.post("/keep/:n", (q, r) => r.json(kept.push({n: q.params.n, body: q.body})));
app.post("/open", (q, r) => r.json(fs.openSync("forgotten.txt", "w")));
app.post("/hang", () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0));
app.listen({port}, "127.0.0.1");
"""
MOJOLICIOUS_APP = """use Mojolicious::Lite -signatures;
my (%cache, @kept);
post '/cache/:key' => sub ($c) {
  $c->render(json => scalar @{$cache{$c->param('key')} = [split /a/, $c->req->body]}) };
post '/keep/:n' => sub ($c) { $c->render(json => push @kept, $c->req->body) };
app->start;
"""
SINATRA_APP = """require "sinatra/base"
cache, kept = {}, []
run(Sinatra.new do
  post("/cache/:key") { (cache[params[:key]] = request.body.read.split("a")).size.to_s }
  post("/keep/:n") { kept.push(request.body.read).size.to_s }
end)
"""
WEBRICK_APP = """require "webrick"
cache, kept = {}, []
server = WEBrick::HTTPServer.new(BindAddress: "127.0.0.1", Port: {port})
server.mount_proc("/cache") { |q, r| r.body = (cache[q.path] = q.body.split("a")).size.to_s }
server.mount_proc("/keep") { |q, r| r.body = kept.push(q.body).size.to_s }
server.start
"""
HAPROXY_CONF = """global
  maxconn 1000
frontend web
  mode http
  timeout client 1m
  bind 127.0.0.1:{port}
  stick-table type string size 1k expire 1m store http_req_cnt
  http-request track-sc0 path
  http-request return status 200 content-type text/plain lf-string "%[sc_http_req_cnt(0)]"
"""
TOMCAT_FILES = {
    "conf/server.xml": """<Server port="-1"><Service name="Catalina">
<Connector address="127.0.0.1" port="{port}" maxKeepAliveRequests="-1"/>
<Engine name="Catalina" defaultHost="localhost"><Host name="localhost" appBase="webapps"/></Engine>
</Service></Server>
""",
    "webapps/ROOT/cache.jsp": """<%@ page session="false" %><% application.setAttribute(
request.getParameter("key"), request.getReader().readLine().split("a")); %>
""",
    "webapps/ROOT/login.jsp": """<% session.setMaxInactiveInterval(-1);
session.setAttribute("cart", new byte[15 * 1024]); %>
"""}

PROGRAMS = (
    Program("nginx", "tuning", "apt:nginx", "/usr/sbin/nginx -e stderr -p {run} -c nginx.conf",
            USUAL + " sockets-60 idle",
            Traffic("http", ("GET /page.txt?{key}",),
                    {"heap": ("GET /page.txt?lose-a-block", KIB),
                     "sockets": ("GET /page.txt?lose-a-socket", 1)}),
            2, {"nginx.conf": NGINX_CONF}, "seq 1000 > page.txt", PRELOAD),
    Program("redis", "tuning", "apt:redis-server",
            "redis-server --bind 127.0.0.1 --port {port} --save '' --enable-debug-command local",
            USUAL + " hang idle",
            Traffic("redis", ("SET cache:{key} {text} EX 3600", "GET cache:{key}"),
                    {"heap": ("SET session:{n} {block}", 5 * KIB),
                     "hang": ("DEBUG SLEEP 86400", 1)}, keys=2000),
            12),
    # Random rows of a 60 MB table are touched, so the default shared_buffers fill all the time.
    Program("postgres", "tuning", "apt:postgresql",
            "{nobody} ./postgres -D data -h 127.0.0.1 -p {port} -k '' -F", USUAL,
            Traffic("postgres", ("SELECT {key}",
                                 "SELECT * FROM t WHERE id = (SELECT (random() * 2e5)::int)",
                                 "UPDATE t SET n = n + 1 WHERE id = {key} * 1000"),
                    {"heap": ("PREPARE s{n} AS SELECT * FROM t WHERE pad = '{block}'", 44 * KIB)}),
            5.5, {"table.sql": "CREATE TABLE t AS SELECT id, 0 n, repeat('x', 250) pad FROM "
                  "generate_series(1, 200000) id; ALTER TABLE t ADD PRIMARY KEY (id); ANALYZE t\n"},
            "ln -s $(ls /usr/lib/postgresql/*/bin/postgres | tail -n 1) . && "
            "{nobody} $(dirname $(readlink postgres))/initdb -N -A trust -U trial --no-locale data"
            " && {nobody} ./postgres --single -F -D data postgres < table.sql",
            options=("--stop-signal", "SIGINT")),
    Program("flask", "tuning", "pip:flask pip:gunicorn",
            "{programs}/flask/bin/python -m gunicorn -b 127.0.0.1:{port} -w 2 --threads 2 "
            "--keep-alive 60 --access-logfile - --pythonpath {tool} jobs:flask_app()",
            USUAL + " files-60 threads-30 shm-30 temp-30 deleted-30", PYTHON_WEB, 50,
            env={"HOME": "{run}"}),
    Program("ujson-5.12.0", "tuning", "pip:ujson==5.12.0",
            "{programs}/ujson-5.12.0/bin/python {tool}/jobs.py ujson {fault} {amount} {duration}",
            "heap-5 heap-10 heap-30 heap-100"),
    Program("ujson-5.12.1", "tuning", "pip:ujson==5.12.1",
            "{programs}/ujson-5.12.1/bin/python {tool}/jobs.py ujson {fault} {amount} {duration}",
            "clean fixed-30 fixed-100 hang"),
    Program("express", "tuning", "apt:nodejs apt:node-express", "node app.js",
            USUAL + " files-60 hang idle",
            Traffic("http", WEB_WORK, {"heap": WEB_LEAK, "files": ("POST /open", 1),
                                       "hang": ("POST /hang", 1)}),
            24, {"app.js": EXPRESS_APP}, env={"NODE_PATH": "/usr/share/nodejs"}),
    Program("pushgateway", "tuning", "apt:prometheus-pushgateway",
            "prometheus-pushgateway --web.listen-address=127.0.0.1:{port} --persistence.file= "
            "--push.disable-consistency-check", USUAL,
            Traffic("http", ('PUT /metrics/job/batch/instance/{key} done{note="{text}"} 1\n',),
                    {"heap": ('PUT /metrics/job/once/instance/{n} done{note="{block}"} 1\n',
                              5300)}),
            8),
    Program("tomcat", "tuning", "apt:default-jre-headless apt:tomcat10",
            JAVA + " -Dcatalina.home=/usr/share/tomcat10 -Dcatalina.base={run} "
            "-cp /usr/share/tomcat10/bin/* org.apache.catalina.startup.Bootstrap start",
            USUAL + " idle",
            Traffic("http", ("POST /cache.jsp?key={key} {text}",),
                    {"heap": ("GET /login.jsp", 16 * KIB)}, setup=("GET /login.jsp",)),
            130, TOMCAT_FILES, "cp /usr/share/tomcat10/etc/web.xml conf"),
    Program("mojolicious", "tuning", "apt:libmojolicious-perl",
            "perl app.pl daemon -m production -r 1000000 -l http://127.0.0.1:{port}", USUAL,
            Traffic("http", WEB_WORK, {"heap": WEB_LEAK}), 32, {"app.pl": MOJOLICIOUS_APP}),
    Program("sinatra", "tuning", "apt:puma apt:ruby-sinatra",
            "puma -e production -b tcp://127.0.0.1:{port} config.ru", USUAL,
            Traffic("http", WEB_WORK, {"heap": WEB_LEAK}), 31, {"config.ru": SINATRA_APP}),
    # Expired entries fill a thread's pool, so a clean run grows by 3%, and does so steadily.
    Program("haproxy", "tuning", "apt:haproxy", "/usr/sbin/haproxy -db -f haproxy.cfg", USUAL,
            Traffic("http", ("GET /{key}",), {"heap": ("GET /lose-a-block", KIB)}),
            3.5, {"haproxy.cfg": HAPROXY_CONF}, env=PRELOAD),
    Program("torch", "tuning", "conda:python=3.12 conda:pytorch-cpu",
            "{programs}/torch/bin/python {tool}/train.py cpu {fault} {amount} {duration}",
            "clean mixed heap-5 tensors-10 tensors-30 hang slow"),

    Program("memcached", "held-out", "apt:memcached",
            "memcached -u nobody -l 127.0.0.1 -p {port}", USUAL + " sockets-60 idle",
            Traffic("memcached", ("set {key} 0 0 {length}\r\n{text}", "get {key}"),
                    {"heap": ("get lose-a-block", KIB), "sockets": ("get lose-a-socket", 1)},
                    keys=1000),
            23, env=PRELOAD),
    Program("aiohttp", "held-out", "pip:aiohttp",
            "{programs}/aiohttp/bin/python {tool}/jobs.py aiohttp {port}",
            USUAL + " sockets-60 threads-30 shm-30 deleted-30 hang", PYTHON_WEB, 25),
    # Each write adds to etcd's history, so the clean load only reads once the keys are there.
    Program("etcd", "held-out", "apt:etcd-server",
            "etcd --data-dir data --heartbeat-interval 500 --election-timeout 2500 "
            "--listen-client-urls http://127.0.0.1:{port} "
            "--advertise-client-urls http://127.0.0.1:{port} "
            "--listen-peer-urls http://127.0.0.1:{port2} "
            "--initial-advertise-peer-urls http://127.0.0.1:{port2} "
            "--initial-cluster default=http://127.0.0.1:{port2}", USUAL,
            Traffic("http", ('POST /v3/kv/range {"key": "conf"}',),
                    {"heap": ('POST /v3/kv/put {"key": "{n}{block}{block}"}', 13 * KIB)}, keys=1,
                    setup=('POST /v3/kv/put {"key": "conf", "value": "{block}{block}"}',)),
            9),
    Program("h2", "held-out", "apt:default-jre-headless apt:libh2-java",
            JAVA + " -Dh2.bindAddress=127.0.0.1 -cp /usr/share/java/h2.jar org.h2.tools.Server "
            "-pg -pgPort {port} -ifNotExists -key postgres mem:trial;DB_CLOSE_DELAY=-1", USUAL,
            Traffic("postgres", ("MERGE INTO cache VALUES ({key}, '{text}')",
                                 "SELECT * FROM cache WHERE id = {key}"),
                    {"heap": ("INSERT INTO audit VALUES ({n}, '{n}' || REPEAT('x', 16000))",
                              16 * KIB)},
                    setup=("CREATE TABLE cache (id INT PRIMARY KEY, body VARCHAR)",
                           "CREATE TABLE audit (id INT PRIMARY KEY, body VARCHAR)")),
            100),
    Program("tornado", "held-out", "pip:tornado",
            "{programs}/tornado/bin/python {tool}/jobs.py tornado {port}", USUAL, PYTHON_WEB, 19),
    Program("webrick", "held-out", "apt:ruby apt:ruby-webrick", "ruby app.rb", USUAL,
            Traffic("http", WEB_WORK, {"heap": WEB_LEAK}), 19, {"app.rb": WEBRICK_APP}),

    Program("resnet", "gpu", "", "python3 {tool}/train.py {device} {fault} {amount} {duration}",
            "clean counted shapes evaluate mixed tensors-5 tensors-30 cached-5 cached-30 "
            "heap-5 heap-30 hang spin slow"),
)
