"""Tries the files in this folder against the real Prometheus, Node-RED and Home Assistant.

    python try_dashboards.py GAITD prometheus|node-red|home-assistant

It starts a Mosquitto, a hub and a unit whose camera is missing, all on loopback, and exits 0 if the
program shows that unit. `prometheus` or `node-red` must be on the PATH. For Home Assistant, run
this in a Python that has `homeassistant` and `paho-mqtt`. Only its MQTT integration is started.
"""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

HERE = Path(__file__).resolve().parent
PATIENCE_S = 180


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def wait_for(words: str, read: Callable[[], str]) -> None:
    deadline, text = time.monotonic() + PATIENCE_S, ""
    while words not in text:
        assert time.monotonic() < deadline, f"no {words!r} in {text!r}"
        time.sleep(1)
        with suppress(OSError):
            text = read()
    print("saw", words, flush=True)


def page(port: int, path: str) -> Callable[[], str]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return lambda: direct.open(f"http://127.0.0.1:{port}{path}").read().decode()


class Site:
    """In the working directory."""

    def __init__(self, gaitd: str, stack: ExitStack) -> None:
        self.gaitd, self.stack = gaitd, stack
        self.broker_port, self.hub_port = free_port(), free_port()
        Path("hub.toml").write_text(
            f"[hub]\nstate = 'hub'\nlisten = '127.0.0.1:{self.hub_port}'\n"
            f"[broker]\nurl = 'mqtts://localhost:{self.broker_port}'\n"
            "ca_file = 'keys/ca.pem'\ncert_file = 'keys/hub.pem'\nkey_file = 'keys/hub.key'\n"
        )
        self.ask(f"keys localhost:{self.broker_port}")
        self.ask("enrol ward-3/bed.2 --out unit")
        self.ask("enrol wall --as dashboard")
        settings = Path("keys/mosquitto.conf").read_text()
        settings = settings.replace(f" {self.broker_port}\n", f" {self.broker_port} 127.0.0.1\n")
        Path("mosquitto.conf").write_text(f"user root\n{settings}")
        unit = Path("unit/gaitd.toml")
        unit.write_text(
            unit.read_text().replace("#home_assistant = false", "home_assistant = true")
        )
        self.start("mosquitto", "-c", "mosquitto.conf")
        self.start(gaitd, "hub", "--config", "hub.toml")
        wait_for("Sign in", page(self.hub_port, "/login"))
        run = f"run --config {unit} --state outbox --source /dev/gaitd-no-camera"
        self.unit = self.start(gaitd, *run.split())

    def ask(self, words: str) -> str:
        command = [self.gaitd, "hub", "--config", "hub.toml", *words.split()]
        return subprocess.check_output(command, text=True)

    def start(self, *command: str) -> subprocess.Popen[bytes]:
        process = self.stack.enter_context(subprocess.Popen(command, stdout=sys.stderr))
        self.stack.callback(process.terminate)
        return process


def prometheus(site: Site) -> None:
    Path("gaitd.token").write_text(site.ask("token prometheus --role technician"))
    Path("alerts.yml").write_text((HERE / "alerts.yml").read_text().replace(" for: ", " #for: "))
    settings = (HERE / "prometheus.yml").read_text().replace("8080", str(site.hub_port))
    hurried = "global: {evaluation_interval: 1s}\n" + settings.replace("30s", "1s")
    Path("prometheus.yml").write_text(hurried)
    port = free_port()
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=series"]
    site.start("prometheus", *flags, f"--web.listen-address=127.0.0.1:{port}")
    alerts = page(port, "/api/v1/alerts")
    wait_for("The camera of ward-3/bed.2 gives no usable picture", alerts)
    site.unit.kill()
    wait_for("ward-3/bed.2 is not reporting", alerts)
    site.ask("revoke prometheus")
    wait_for("GaitdHubDown", alerts)
    rules = json.loads(page(port, "/api/v1/rules")())["data"]["groups"][0]["rules"]
    assert all(rule["health"] == "ok" for rule in rules), rules


def node_red(site: Site) -> None:
    flow = (HERE / "node-red.json").read_text().replace("8883", str(site.broker_port))
    Path("flows.json").write_text(flow.replace("/etc/node-red/gaitd", str(Path("wall").resolve())))
    port = free_port()
    settings = {"uiHost": "127.0.0.1", "uiPort": port, "httpAdminRoot": False}
    Path("settings.js").write_text(f"module.exports = {json.dumps(settings)}")
    places = ["--userDir", os.getcwd(), "--settings", os.path.abspath("settings.js")]
    site.start("node-red", "--no-telemetry", *places, "flows.json")
    wait_for("bed.2<td>Online<td>unplugged", page(port, "/gaitd"))
    site.unit.kill()
    wait_for("bed.2<td>Offline", page(port, "/gaitd"))
    site.ask("revoke ward-3/bed.2")
    wait_for("No unit has been heard", page(port, "/gaitd"))


async def home_assistant(site: Site) -> None:
    from homeassistant import bootstrap, config_entries, core, loader
    from homeassistant.auth import auth_manager_from_config
    from homeassistant.setup import async_setup_component

    Path("configuration.yaml").touch()
    hass = core.HomeAssistant(os.getcwd())
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth_manager_from_config(hass, [], [])
    http = {"http": {"server_host": "127.0.0.1", "server_port": free_port()}}
    assert await async_setup_component(hass, "http", http)
    files = {"certificate": "ca.pem", "client_cert": "client.pem", "client_key": "client.key"}
    broker = {key: Path("wall", name).read_text() for key, name in files.items()}
    entry = config_entries.ConfigEntry(
        domain="mqtt", title="gaitd", source="user", version=1, minor_version=2, unique_id=None,
        data={"broker": "localhost", "port": site.broker_port, **broker},
        options={}, discovery_keys={}, subentries_data=None,
    )  # fmt: skip
    await hass.config_entries.async_add(entry)
    await hass.async_start()

    def states() -> str:
        return "\n".join(f"{it.name}: {it.state}" for it in hass.states.all())

    try:
        for words in ["bed.2 Camera: unplugged", "Needs attention: on", "Waiting to be sent: 0"]:
            await asyncio.to_thread(wait_for, words, states)
        print(await asyncio.to_thread(states))
        site.unit.kill()
        await asyncio.to_thread(wait_for, "Camera: unavailable", states)
    finally:
        await hass.async_stop()


def main(gaitd: str, program: str) -> None:
    trials: dict[str, Callable[[Site], None]] = {
        "prometheus": prometheus,
        "node-red": node_red,
        "home-assistant": lambda site: asyncio.run(home_assistant(site)),
    }
    trial, gaitd = trials[program], os.path.abspath(gaitd)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        os.chdir(scratch)
        trial(Site(gaitd, stack))
    print(f"{program}: ok")


if __name__ == "__main__":
    main(*sys.argv[1:])
