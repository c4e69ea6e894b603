"""A real MQTT broker on loopback, and a client that listens to it."""

import getpass
import json
import socket
import subprocess
from contextlib import suppress

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.helpers.commands import until
from tests.helpers.programs import require
from tests.helpers.rtsp import free_port

USER, PASSWORD = "door", "hunter2 #@:"


class Mosquitto:
    """It demands a password, has a second port for TLS, and keeps its retained topics through `stop`."""

    def __init__(self, folder):
        self._program, self._folder = require("mosquitto"), folder
        self.port, self.tls_port, self.certificate = free_port(), free_port(), folder / "broker.pem"
        self._listeners = []
        subprocess.run([require("mosquitto_passwd"), "-b", "-c", folder / "passwords", USER, PASSWORD], check=True)
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout broker.key -out broker.pem"
        name = "-subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([require("openssl"), *request.split(), *name.split()], cwd=folder, check=True)
        (folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\npassword_file passwords\npersistence true\nlog_dest none\n"
            f"listener {self.port} 127.0.0.1\n"
            f"listener {self.tls_port} 127.0.0.1\ncertfile broker.pem\nkeyfile broker.key\n"
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        for listener in self._listeners:
            listener.close()
        self.stop()

    def start(self):
        self._process = subprocess.Popen([self._program, "-c", "mosquitto.conf"], cwd=self._folder)
        until(self._answers)

    def stop(self, forget=False):
        self._process.terminate()
        self._process.wait()
        if forget:
            (self._folder / "mosquitto.db").unlink()

    def settings(self, **more):
        values = {"host": "127.0.0.1", "port": self.port, "username": USER, "password": PASSWORD} | more
        return "[mqtt]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())

    def listen(self):
        self._listeners.append(Ear(self.port))
        return self._listeners[-1]

    def retained(self):
        ear = Ear(self.port)
        ear.close()
        return {message.topic: message.payload for message in ear.heard if message.retain}

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class Ear:
    """Has heard all that is retained by the time that it is made."""

    def __init__(self, port):
        self.heard = []
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.username_pw_set(USER, PASSWORD)
        self.client.on_message = lambda _client, _data, message: self.heard.append(message)
        self.client.connect("127.0.0.1", port)
        self.client.subscribe("#")
        self.client.loop_start()
        self.client.publish("mark", qos=1).wait_for_publish(10)
        until(lambda: self.on("mark"))

    def on(self, topic):
        return [message.payload for message in self.heard if message.topic == topic]

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()
